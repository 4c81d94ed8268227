// Any bytes of one format give an error, or bodies as reading.h promises them.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "client/formats/formats.h"
#include "client/formats/gadget_binary.h"
#include "client/formats/gadget_hdf5.h"
#include "client/formats/line_reader.h"
#include "client/formats/numpy.h"
#include "client/formats/tipsy.h"
#include "tests/fuzz/require.h"

namespace orrery::formats {
namespace {

// As standard input, which has no other files beside it.
void PutOnStandardInput(std::string_view bytes) {
  const Descriptor file(memfd_create("input", 0));
  Require(pwrite(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  Require(dup2(file.get(), STDIN_FILENO) == STDIN_FILENO);
}

void TryBytes(std::string_view bytes) {
  PutOnStandardInput(bytes);
  const absl::StatusOr<Reading> reading = ReadBodies("-", {.skip_bad_rows = bytes.size() % 2 == 1});
  if (!reading.ok()) return;
  const Snapshot& bodies = reading->snapshot;
  Require(bodies.consistent());
  for (const std::vector<double>* values : {&bodies.mass, &bodies.position, &bodies.velocity}) {
    Require(!values->empty());
    Require(std::ranges::all_of(*values, [](double value) { return std::isfinite(value); }));
  }
  Require(std::ranges::min(bodies.mass) >= 0);
  constexpr const char* kFormats[] = {"csv", "gadget2", "tipsy", "npy", "npz"};
  const WriteOptions options{.format = kFormats[bytes.size() % std::size(kFormats)]};
  const absl::Status written = WriteBodies("/dev/null", bodies, options).status();
  Require(written.ok() || absl::IsInvalidArgument(written));
}

}  // namespace
}  // namespace orrery::formats

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view bytes(data, size);
  if (orrery::formats::ORRERY_RECOGNISES(bytes)) orrery::formats::TryBytes(bytes);
  return 0;
}
