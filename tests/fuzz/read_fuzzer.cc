// Any bytes of one format give an error, or bodies as reading.h promises them.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/formats/formats.h"
#include "client/formats/gadget_binary.h"
#include "client/formats/gadget_hdf5.h"
#include "client/formats/line_reader.h"
#include "client/formats/numpy.h"
#include "client/formats/tipsy.h"
#include "tests/fuzz/next_file.h"
#include "tests/fuzz/require.h"

namespace orrery::formats {
namespace {

// As standard input, which has no other files beside it.
void PutOnStandardInput(std::string_view bytes) {
  const Descriptor file(memfd_create("input", 0));
  Require(pwrite(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  Require(dup2(file.get(), STDIN_FILENO) == STDIN_FILENO);
}

// The second file is both a snapshot's next piece and Tipsy's parameters. Returns the first's path.
std::string PutInFolder(std::string_view first, std::string_view second) {
  const std::filesystem::path folder = absl::StrCat("files-", getpid());
  std::filesystem::create_directory(folder);
  for (const auto& [name, bytes] :
       {std::pair("in.0", first), {"in.1", second}, {"in.param", second}}) {
    Require(bool{std::ofstream(folder / name, std::ios::binary) << bytes});
  }
  return folder / "in.0";
}

// Returns the path to read.
std::string Put(const std::vector<std::string>& files) {
  if (files.size() == 2) return PutInFolder(files[0], files[1]);
  PutOnStandardInput(files[0]);
  return "-";
}

void TryBytes(std::string_view bytes) {
  const std::vector<std::string> files =
      absl::StrSplit(std::string(bytes), absl::MaxSplits(kNextFile, 1));
  if (!ORRERY_RECOGNISES(files[0])) return;
  const absl::StatusOr<Reading> reading =
      ReadBodies(Put(files), {.skip_bad_rows = bytes.size() % 2 == 1});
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
  orrery::formats::TryBytes({data, size});
  return 0;
}
