orrery_protos(messages ROOT "${PROJECT_SOURCE_DIR}" FILES server/protocol/protocol.proto)
orrery_library(orrery_protocol SOURCES ${messages} channel.cc DEPS orrery_framelog)
