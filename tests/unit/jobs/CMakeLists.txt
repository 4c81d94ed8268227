orrery_test(jobs_test SOURCES life_cycle_test.cc store_test.cc DEPS orrery_jobs)
