find_package(FastFloat REQUIRED)

orrery_library(orrery_formats
  SOURCES elements.cc formats.cc grid.cc input_file.cc line_reader.cc orbit.cc output_file.cc
          snapshot.cc systems.cc text_columns.cc text_dialects.cc text_elements.cc text_fields.cc
          text_layout.cc text_numbers.cc text_reader.cc text_units.cc text_writer.cc unit_names.cc
  DEPS orrery_base absl::strings FastFloat::fast_float)
