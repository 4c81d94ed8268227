function(orrery_bench name library)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endfunction()

orrery_bench(copy_bench orrery_opencl)
orrery_bench(decision_bench orrery_scheduler)
orrery_bench(tree_bench orrery_physics)
