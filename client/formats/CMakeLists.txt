find_package(FastFloat REQUIRED)

orrery_library(orrery_formats
  SOURCES elements.cc formats.cc grid.cc input_file.cc line_reader.cc orbit.cc output_file.cc
          snapshot.cc systems.cc text_columns.cc text_dialects.cc text_elements.cc text_fields.cc
          text_layout.cc text_numbers.cc text_reader.cc text_units.cc text_writer.cc unit_names.cc
  DEPS orrery_base absl::strings FastFloat::fast_float)

# For other languages. It lies beside the programs, and exports the C interface alone.
add_library(orrery_formats_c SHARED c_api.cc)
target_link_libraries(orrery_formats_c PRIVATE orrery_formats)
target_link_options(orrery_formats_c PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
set_target_properties(orrery_base orrery_formats PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(orrery_formats_c PROPERTIES OUTPUT_NAME orrery-formats
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
