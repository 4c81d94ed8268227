find_library(CIVETWEB_LIBRARY civetweb REQUIRED)

file(GLOB files CONFIGURE_DEPENDS page/*)
set(embedded "${ORRERY_GENERATED}/client/web/embedded.inc")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${embedded}" "-DFILES=${files}"
          "-DROOT=${CMAKE_CURRENT_SOURCE_DIR}/page"
          -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${files} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  VERBATIM)
orrery_library(orrery_web
  SOURCES browser.cc points.cc site.cc "${embedded}"
  DEPS orrery_formats absl::strings)
target_link_libraries(orrery_web PRIVATE "${CIVETWEB_LIBRARY}")
