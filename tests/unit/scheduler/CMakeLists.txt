orrery_test(scheduler_test SOURCES scheduler_test.cc DEPS orrery_scheduler)

# For tests/bench/service.py.
add_executable(decision_bench decision_bench.cc)
target_link_libraries(decision_bench PRIVATE orrery_scheduler)
set_target_properties(decision_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
