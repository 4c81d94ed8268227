add_executable(copy_bench copy_bench.cc)
target_link_libraries(copy_bench PRIVATE orrery_opencl)
set_target_properties(copy_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_executable(decision_bench decision_bench.cc)
target_link_libraries(decision_bench PRIVATE orrery_scheduler)
set_target_properties(decision_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
