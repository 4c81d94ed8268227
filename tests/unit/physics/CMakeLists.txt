orrery_test(physics_test
  SOURCES direct_solver_test.cc fields_test.cc policy_test.cc simulation_test.cc tree_test.cc
  DEPS orrery_worker)
