orrery_test(scheduler_test SOURCES peers_test.cc riders_test.cc scheduler_test.cc DEPS orrery_scheduler)
