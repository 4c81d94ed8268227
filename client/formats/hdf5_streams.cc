// Debian's static HDF5 is compiled for programs, and so expects stdout and stderr at a fixed
// distance from its code. In our shared library the linker points it at these copies.
#include <cstdio>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" {
extern FILE* __real_stdout;
extern FILE* __real_stderr;
FILE* __wrap_stdout = __real_stdout;
FILE* __wrap_stderr = __real_stderr;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
