orrery_test(scheduler_test SOURCES scheduler_test.cc DEPS orrery_scheduler)
