// Which call of the driver misbehaves, and how.
//
// FAULTY_DRIVER_RULE names a file that is read anew at every call, so a test can place a fault in a
// running worker. It holds one rule:
//
//   ACTION CALL DEVICE MARKER TIMES
//
//   ACTION  crash, hang, fail, corrupt, leak, or babble (writes noise to the server's socket)
//   CALL    allocate, write, launch, release (of a kernel), read or map
//   DEVICE  the index of a PoCL device, or -1 for any
//   MARKER  0; or a number that the written data must hold, times any power of two
//   TIMES   always; or once, which removes the file
#ifndef ORRERY_TESTS_FAULTY_DRIVER_FAULTS_H_
#define ORRERY_TESTS_FAULTY_DRIVER_FAULTS_H_

#include <cstddef>
#include <span>
#include <string_view>

namespace orrery::faulty_driver {

// What is left for the call itself to do.
enum class Effect { kNone, kFail, kCorrupt };

// Applies the rule to a call, and does not return from a crash or a hang. Thread-safe.
Effect Strike(std::string_view call, int device, std::span<const std::byte> written = {});

}  // namespace orrery::faulty_driver

#endif  // ORRERY_TESTS_FAULTY_DRIVER_FAULTS_H_
