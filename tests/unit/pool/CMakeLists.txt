orrery_test(pool_test SOURCES pool_test.cc DEPS orrery_pool)
