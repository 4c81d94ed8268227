orrery_library(orrery_client
  SOURCES client.cc connection.cc frames.cc options.cc private_server.cc streams.cc
  DEPS orrery_formats orrery_grpc absl::strings absl::time Threads::Threads)

# What is installed: the client and the libraries under it, as one. A program that links it needs
# only what the headers include, however many libraries the formats come to use.
set(parts orrery_client orrery_grpc orrery_proto orrery_formats orrery_base)
set_target_properties(orrery_client orrery_grpc orrery_proto PROPERTIES POSITION_INDEPENDENT_CODE ON)
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
add_library(orrery_shared SHARED ${parts})
target_link_libraries(orrery_shared
  PRIVATE orrery_client
  PUBLIC absl::status absl::statusor absl::str_format absl::strings absl::time
         protobuf::libprotobuf)
target_compile_features(orrery_shared PUBLIC cxx_std_20)
target_link_options(orrery_shared PRIVATE LINKER:--no-undefined)
set_target_properties(orrery_shared PROPERTIES OUTPUT_NAME orrery EXPORT_NAME client
  LINKER_LANGUAGE CXX VERSION "${PROJECT_VERSION}"
  SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
