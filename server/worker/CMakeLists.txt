orrery_protos(messages ROOT "${PROJECT_SOURCE_DIR}" 
              FILES server/worker/solver_plan.proto server/worker/tunings.proto)
orrery_library(orrery_worker
  SOURCES ${messages} adaptive_choice.cc adaptive_computation.cc assembly.cc attempt.cc control.cc exchange.cc follower.cc link.cc main.cc method.cc
          recorder.cc reversal.cc run.cc self_test.cc serve.cc shares.cc sightings.cc solver_choice.cc
          stepped_computation.cc stored_bodies.cc team.cc
          model_choice.cc potentials.cc tuner.cc tunings.cc
  DEPS orrery_physics orrery_protocol)
