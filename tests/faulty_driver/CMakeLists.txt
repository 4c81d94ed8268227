add_library(orrery_faulty_driver MODULE driver.cc faults.cc)
target_link_libraries(orrery_faulty_driver PRIVATE orrery_options ${CMAKE_DL_LIBS})
set_target_properties(orrery_faulty_driver
  PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
