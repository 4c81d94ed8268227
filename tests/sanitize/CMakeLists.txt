# run.sh makes the build that uses it; in others, only the linter reads it.
add_library(orrery_visible_locks OBJECT locks.cc)
target_link_libraries(orrery_visible_locks PRIVATE absl::synchronization)
if(CMAKE_BUILD_TYPE STREQUAL "thread")
  set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
  target_sources(orrery_options INTERFACE
    "$<BUILD_INTERFACE:$<${is_program}:$<TARGET_OBJECTS:orrery_visible_locks>>>")
  target_link_libraries(orrery_options INTERFACE "$<BUILD_INTERFACE:absl::synchronization>")
endif()
