find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

orrery_library(orrery_cli
  SOURCES arguments.cc clock.cc console.cc device_commands.cc display.cc file_commands.cc
          frame_choice.cc frame_commands.cc frame_saver.cc input.cc interrupt.cc job_commands.cc
          job_match.cc job_physics.cc job_reporter.cc job_text.cc json.cc names.cc parameters.cc
          picture_options.cc potentials.cc render_command.cc run_commands.cc session.cc
          sweep_batch.cc sweep_command.cc sweep_plan.cc sweep_runner.cc sweep_runner_batches.cc
          sweep_sources.cc sweep_table.cc tables.cc ui_command.cc ui_routes.cc values.cc
  DEPS orrery_client orrery_render orrery_web CLI11::CLI11 nlohmann_json::nlohmann_json
       PkgConfig::XXHASH)
# Bodies pass through the libraries below; nothing here is worth the optimiser's time.
target_compile_options(orrery_cli PRIVATE -O0)

add_executable(orrery main.cc)
target_link_libraries(orrery PRIVATE orrery_cli)
