pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
orrery_protos(messages ROOT "${PROJECT_SOURCE_DIR}" FILES server/framelog/extent.proto)
orrery_library(orrery_framelog
  SOURCES ${messages} reader.cc writer.cc
  DEPS orrery_proto PkgConfig::XXHASH)
