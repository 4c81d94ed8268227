// How a fuzzer reports a broken promise.
#ifndef ORRERY_TESTS_FUZZ_REQUIRE_H_
#define ORRERY_TESTS_FUZZ_REQUIRE_H_

#include <cstdlib>

namespace orrery {

inline void Require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace orrery

#endif  // ORRERY_TESTS_FUZZ_REQUIRE_H_
