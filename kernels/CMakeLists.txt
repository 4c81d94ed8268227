file(GLOB_RECURSE files CONFIGURE_DEPENDS *.cl)
set(embedded "${ORRERY_GENERATED}/kernels/embedded.inc")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${embedded}" "-DFILES=${files}"
          "-DROOT=${CMAKE_CURRENT_SOURCE_DIR}"
          -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${files} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  VERBATIM)
orrery_library(orrery_kernels SOURCES sources.cc "${embedded}" DEPS orrery_base)
