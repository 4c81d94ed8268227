add_executable(orrery-server
  command_line.cc main.cc serve.cc settings.cc stop_request.cc token_commands.cc)
target_link_libraries(orrery-server PRIVATE orrery_api orrery_worker absl::flags)
