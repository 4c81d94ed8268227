// What GADGET's binary and HDF5 snapshots share: the header, and being in several files.
#ifndef ORRERY_CLIENT_FORMATS_GADGET_H_
#define ORRERY_CLIENT_FORMATS_GADGET_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/input_file.h"
#include "client/formats/reading.h"
#include "client/formats/writing.h"

namespace orrery::formats {

inline constexpr int kGadgetTypes = 6;       // Of the classic header, and of what we write.
inline constexpr int kMostGadgetTypes = 64;  // GADGET-4 may have any number.

struct GadgetHeader {
  // By type, and of one length. Counts are at most kMostFileBodies; totals may be 0 for "unknown".
  std::vector<int64_t> counts;
  std::vector<int64_t> totals;
  std::vector<double> masses;  // 0 where each body has its own.
  int64_t files = 1;

  std::optional<double> time;
  double redshift = 0;
  double box = 0;
  double omega_matter = 0;
  // Where the file says so outright.
  std::optional<bool> cosmological;
  std::optional<bool> periodic;

  // How many bodies have each optional array, by its name in the file.
  std::map<std::string, int64_t> optional_arrays;
  std::set<std::string> unused_arrays;
  bool unsigned_ids = false;
};

// Reads a file's header, and makes sure that the file holds the bodies which that claims.
using InspectPiece = std::function<absl::StatusOr<GadgetHeader>(InputFile& file)>;
// Reads a file's bodies, those of each type to the places from `first[type]` on. Masses, positions,
// velocities and types are allocated; it allocates those of `whole.optional_arrays`, which all
// bodies have.
using LoadPiece = std::function<absl::Status(InputFile& file, const GadgetHeader& piece,
                                             const GadgetHeader& whole,
                                             std::span<const int64_t> first, Snapshot& bodies)>;

// Reads the snapshot that `file` is or belongs to, type by type. Every file is inspected before any
// memory is taken.
absl::StatusOr<Reading> ReadGadgetPieces(InputFile& file, const InspectPiece& inspect,
                                         const LoadPiece& load);

// The first file of the snapshot that a folder or a name without its number stands for; any other
// path as it is.
std::string FindFirstPiece(const std::string& path);

// Types that GADGET has not are its halo.
int GadgetType(int32_t type);

// The ids to write; empty if each body is to get its place in the input, from 1.
std::span<const int64_t> GadgetIds(const Writing& writing);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_GADGET_H_
