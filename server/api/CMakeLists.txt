orrery_protos(health ROOT "${PROJECT_SOURCE_DIR}" FILES server/api/health.proto)
orrery_library(orrery_api
  SOURCES ${health} body_intake.cc body_rules.cc body_selection.cc call.cc chunk_cache.cc
          method_rules.cc server.cc service.cc softening_rules.cc sources.cc streams.cc validation.cc
          model_rules.cc potential_rules.cc
  DEPS orrery_access orrery_framelog orrery_grpc orrery_jobs orrery_metrics orrery_protocol
       gRPC::grpc++_reflection)
