// This process's environment, and the programs that it starts.
#ifndef ORRERY_BASE_PROCESS_H_
#define ORRERY_BASE_PROCESS_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace orrery {

// `otherwise` if the variable is unset or empty.
std::string Environment(const char* name, const char* otherwise = "");

// A descriptor of ours, and the number under which a child gets it.
struct Inherited {
  int ours;
  int theirs;
};

// Starts `arguments[0]`, from PATH if it has no slash. `flags` are posix_spawnattr_setflags(3)'s;
// a signal mask that they ask for is empty. An error's message is errno's text alone.
absl::StatusOr<pid_t> SpawnProgram(std::vector<std::string> arguments,
                                   const std::vector<Inherited>& descriptors, int flags = 0);

// "exit status 1" or "Killed", for a status from waitpid(2).
std::string DescribeExit(int status);

}  // namespace orrery

#endif  // ORRERY_BASE_PROCESS_H_
