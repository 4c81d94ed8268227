find_package(OpenSSL 3 REQUIRED)
orrery_protos(messages ROOT "${PROJECT_SOURCE_DIR}" FILES server/access/users.proto)
orrery_library(orrery_access
  SOURCES ${messages} address.cc authenticator.cc security.cc users_file.cc
  DEPS orrery_base protobuf::libprotobuf OpenSSL::SSL)
