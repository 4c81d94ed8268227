orrery_protos(messages ROOT "${PROJECT_SOURCE_DIR}" FILES server/worker/solver_plan.proto)
orrery_library(orrery_worker
  SOURCES ${messages} assembly.cc attempt.cc control.cc exchange.cc follower.cc link.cc main.cc method.cc
          recorder.cc run.cc self_test.cc serve.cc shares.cc solver_choice.cc stored_bodies.cc team.cc
  DEPS orrery_physics orrery_protocol)
