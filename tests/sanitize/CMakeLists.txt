# run.sh makes the build that uses it; in others, only the linter reads it.
add_library(orrery_visible_order OBJECT locks.cc queues.cc)
target_link_libraries(orrery_visible_order PRIVATE absl::synchronization gRPC::grpc)
if(CMAKE_BUILD_TYPE STREQUAL "thread")
  set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
  target_sources(orrery_options INTERFACE
    "$<BUILD_INTERFACE:$<${is_program}:$<TARGET_OBJECTS:orrery_visible_order>>>")
  target_link_libraries(orrery_options INTERFACE "$<BUILD_INTERFACE:absl::synchronization>")
endif()
