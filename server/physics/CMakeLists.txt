orrery_library(orrery_physics
  SOURCES coincidence.cc direct_solver.cc few_body_stepper.cc plummer.cc scales.cc simulation.cc
          split_stepper.cc state.cc throttle.cc time_step.cc timeline.cc totals.cc tuning.cc
  DEPS orrery_opencl)
