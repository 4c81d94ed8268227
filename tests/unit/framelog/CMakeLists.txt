orrery_test(framelog_test SOURCES framelog_test.cc DEPS orrery_framelog)
