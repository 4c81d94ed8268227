orrery_test(client_test SOURCES client_test.cc DEPS orrery_cli)
