# A libFuzzer program for each format. run.py configures a build of its own for these.
function(orrery_fuzzer format recognises)
  add_executable(fuzz_${format} read_fuzzer.cc)
  target_compile_definitions(fuzz_${format} PRIVATE ORRERY_RECOGNISES=${recognises})
  target_link_libraries(fuzz_${format} PRIVATE orrery_formats)
  target_link_options(fuzz_${format} PRIVATE -fsanitize=fuzzer)
endfunction()

orrery_fuzzer(gadget LooksLikeGadget)
orrery_fuzzer(hdf5 LooksLikeHdf5)
orrery_fuzzer(npy LooksLikeNpy)
orrery_fuzzer(npz LooksLikeZip)
orrery_fuzzer(text LooksLikeText)
orrery_fuzzer(tipsy LooksLikeTipsy)
