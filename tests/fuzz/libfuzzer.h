// What libFuzzer offers to a mutator. Debian has no header for it.
#ifndef ORRERY_TESTS_FUZZ_LIBFUZZER_H_
#define ORRERY_TESTS_FUZZ_LIBFUZZER_H_

#include <cstddef>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

#endif  // ORRERY_TESTS_FUZZ_LIBFUZZER_H_
