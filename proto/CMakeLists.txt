orrery_protos(messages ROOT "${CMAKE_CURRENT_SOURCE_DIR}"
  FILES orrery/v1/bodies.proto orrery/v1/device.proto orrery/v1/event.proto orrery/v1/frame.proto
        orrery/v1/job.proto orrery/v1/model.proto orrery/v1/orrery.proto orrery/v1/physics.proto)
orrery_library(orrery_proto SOURCES ${messages} arrays.cc defaults.cc units.cc
  DEPS orrery_base protobuf::libprotobuf)

# Apart from the messages, so that only the API and the client see gRPC.
orrery_protos(service GRPC ROOT "${CMAKE_CURRENT_SOURCE_DIR}" FILES orrery/v1/orrery.proto)
orrery_library(orrery_grpc SOURCES ${service} DEPS orrery_proto gRPC::grpc++)
