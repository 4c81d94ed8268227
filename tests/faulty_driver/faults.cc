#include "tests/faulty_driver/faults.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <tuple>

#include "server/protocol/launch.h"

namespace orrery::faulty_driver {
namespace {

constexpr size_t kLeakBytes = 64 << 10;

bool Holds(std::span<const std::byte> bytes, double marker) {
  int exponent = 0;
  for (size_t at = 0; at + sizeof marker <= bytes.size(); at += sizeof marker) {
    double value = 0;
    std::memcpy(&value, bytes.data() + at, sizeof value);
    if (std::frexp(value, &exponent) == std::frexp(marker, &exponent)) return true;
  }
  return false;
}

void Crash() {
  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGSEGV, SIG_DFL);  // LLVM installs a handler.
  std::raise(SIGSEGV);
}

}  // namespace

Effect Strike(std::string_view call, int device, std::span<const std::byte> written) {
  const char* path = std::getenv("FAULTY_DRIVER_RULE");
  if (path == nullptr || access(path, R_OK) != 0) return Effect::kNone;
  std::string action;
  std::string rule_call;
  int rule_device = 0;
  double marker = 0;
  std::string times;
  if (!(std::ifstream(path) >> action >> rule_call >> rule_device >> marker >> times) ||
      rule_call != call || (rule_device >= 0 && rule_device != device) ||
      (marker != 0 && !Holds(written, marker))) {
    return Effect::kNone;
  }
  // Of several workers, only one can remove the file.
  if (times == "once" && unlink(path) != 0) return Effect::kNone;

  if (action == "crash") Crash();
  if (action == "hang") {
    while (true) pause();
  }
  if (action == "leak") {
    std::ignore = mmap(nullptr, kLeakBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  }
  if (action == "babble") {
    const std::string noise(64, '\xfe');
    std::ignore = write(protocol::kSocketDescriptor, noise.data(), noise.size());
  }
  return action == "fail" ? Effect::kFail : action == "corrupt" ? Effect::kCorrupt : Effect::kNone;
}

}  // namespace orrery::faulty_driver
