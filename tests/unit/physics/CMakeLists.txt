orrery_test(physics_test
  SOURCES convoy_test.cc direct_solver_test.cc fields_test.cc opencl_test.cc policy_test.cc
          round_planner_test.cc simulation_test.cc tree_test.cc tuning_test.cc
  DEPS orrery_worker)
orrery_test(planets_test SOURCES planets_test.cc DEPS orrery_worker)
orrery_test(hermite_test SOURCES hermite_test.cc DEPS orrery_worker)
