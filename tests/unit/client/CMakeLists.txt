orrery_test(client_test SOURCES client_test.cc DEPS orrery_cli)
add_dependencies(client_test orrery-server)
target_compile_definitions(client_test PRIVATE ORRERY_SERVER_PROGRAM="$<TARGET_FILE:orrery-server>")
