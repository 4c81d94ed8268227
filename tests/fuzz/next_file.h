// An input may hold two files.
#ifndef ORRERY_TESTS_FUZZ_NEXT_FILE_H_
#define ORRERY_TESTS_FUZZ_NEXT_FILE_H_

namespace orrery {

inline constexpr char kNextFile[] = "\nNEXT FILE\n";  // As in seeds.py.

}  // namespace orrery

#endif  // ORRERY_TESTS_FUZZ_NEXT_FILE_H_
