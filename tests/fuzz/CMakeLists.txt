# A libFuzzer program for each parser. run.py configures a build of its own for these; in others,
# only the linter reads them.
function(orrery_fuzzer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPS" ${ARGN})
  add_executable(fuzz_${name} ${ARG_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE ${ARG_DEPS})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES UNITY_BUILD OFF)
endfunction()

function(orrery_format_fuzzer format recognises)
  orrery_fuzzer(${format} SOURCES read_fuzzer.cc ${ARGN} DEPS orrery_formats)
  target_compile_definitions(fuzz_${format} PRIVATE ORRERY_RECOGNISES=${recognises})
endfunction()

orrery_format_fuzzer(gadget LooksLikeGadget)
orrery_format_fuzzer(hdf5 LooksLikeHdf5 hdf5_mutator.cc)
orrery_format_fuzzer(hdf5_bytes LooksLikeHdf5)
orrery_format_fuzzer(npy LooksLikeNpy)
orrery_format_fuzzer(npz LooksLikeZip)
orrery_format_fuzzer(text LooksLikeText)
orrery_format_fuzzer(tipsy LooksLikeTipsy)

orrery_fuzzer(records SOURCES records_fuzzer.cc mutate.cc DEPS orrery_api orrery_worker)
orrery_fuzzer(states SOURCES states_fuzzer.cc DEPS orrery_worker)
orrery_fuzzer(request SOURCES request_fuzzer.cc mutate.cc DEPS orrery_api orrery_worker)
