orrery_library(orrery_client
  SOURCES client.cc connection.cc frames.cc options.cc private_server.cc streams.cc
  DEPS orrery_formats orrery_grpc absl::strings absl::time Threads::Threads)
