orrery_library(orrery_physics
  SOURCES adaptive.cc block_stepper.cc coincidence.cc direct_solver.cc external.cc few_body_stepper.cc force_error.cc
          round_planner.cc scales.cc simulation.cc split_stepper.cc state.cc throttle.cc time_step.cc
          timeline.cc totals.cc tuning.cc tuning_search.cc
          convoy.cc convoy_kernels.cc convoy_stepper.cc following_solver.cc structure.cc test_particle_solver.cc
          models/galaxy.cc models/model.cc models/spheres.cc
          planets/ensemble.cc planets/event_log.cc planets/lone.cc planets/roster.cc planets/setup.cc
          hermite/hermite.cc hermite/setup.cc
          tree/sorter.cc tree/terms.cc tree/tree.cc tree/tree_solver.cc tree/tree_tuning.cc
  DEPS orrery_opencl)
