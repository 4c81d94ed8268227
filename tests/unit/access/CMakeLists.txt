orrery_test(access_test SOURCES access_test.cc DEPS orrery_access)
