find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)

# HDF5 is linked statically where it can be, and no library of ours exports it. Debian's shared one
# loads libcurl and thirty others at every start, and h5py brings its own into the same process.
find_path(HDF5_HEADERS hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_ARCHIVE NAMES libhdf5_serial.a libhdf5.a hdf5 REQUIRED)
find_library(SZIP_ARCHIVE NAMES libsz.a sz REQUIRED)
find_library(AEC_ARCHIVE NAMES libaec.a aec REQUIRED)
add_library(orrery_hdf5 STATIC hdf5_streams.cc)
set_target_properties(orrery_hdf5 PROPERTIES POSITION_INDEPENDENT_CODE ON
                                             CXX_VISIBILITY_PRESET hidden)
target_include_directories(orrery_hdf5 SYSTEM INTERFACE "${HDF5_HEADERS}")
target_link_libraries(orrery_hdf5 INTERFACE
  "${HDF5_ARCHIVE}" "${SZIP_ARCHIVE}" "${AEC_ARCHIVE}" ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
set(in_library "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>")
target_link_options(orrery_hdf5 INTERFACE
  LINKER:--exclude-libs=libhdf5_serial.a:libhdf5.a:libsz.a:libaec.a
  "$<${in_library}:LINKER:--wrap=stdout,--wrap=stderr,--undefined=__wrap_stderr>")

orrery_library(orrery_formats
  SOURCES binary_numbers.cc binary_reading.cc elements.cc formats.cc gadget.cc
          gadget_binary_reader.cc gadget_binary_writer.cc gadget_hdf5_parameters.cc
          gadget_hdf5_reader.cc gadget_hdf5_writer.cc grid.cc hdf5_datasets.cc hdf5_library.cc
          input_file.cc line_reader.cc numpy_header.cc numpy_reader.cc numpy_writer.cc orbit.cc
          output_file.cc series.cc snapshot.cc systems.cc text_columns.cc text_dialects.cc
          text_elements.cc text_ending.cc text_fields.cc text_layout.cc text_numbers.cc
          text_plain_rows.cc text_reader.cc text_units.cc text_writer.cc tipsy_reader.cc
          tipsy_writer.cc unit_names.cc unit_rules.cc writing.cc yt_hdf5_reader.cc zip.cc
  DEPS orrery_base orrery_hdf5 absl::strings FastFloat::fast_float ZLIB::ZLIB)

# For other languages. It lies beside the programs, and exports the C interface alone.
add_library(orrery_formats_c SHARED c_api.cc)
target_link_libraries(orrery_formats_c PRIVATE orrery_formats)
target_link_options(orrery_formats_c PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
set_target_properties(orrery_base orrery_formats PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(orrery_formats_c PROPERTIES OUTPUT_NAME orrery-formats
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
