orrery_test(api_test SOURCES api_test.cc DEPS orrery_api)
