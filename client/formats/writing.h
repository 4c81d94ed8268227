// What every format's writer takes, and what those of binary formats share.
#ifndef ORRERY_CLIENT_FORMATS_WRITING_H_
#define ORRERY_CLIENT_FORMATS_WRITING_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/elements.h"
#include "client/formats/output_file.h"
#include "client/formats/snapshot.h"

namespace orrery::formats {

struct WriteOptions {
  // Only text holds orbital elements.
  Coordinates coordinates = Coordinates::kCartesian;
  // The name of a format, in place of the one that the extension names.
  std::string format;
  // HDF5 and NumPy: halves the width of the reals.
  bool float32 = false;

  // The bodies are a job's frame. Its user chose the time, so a table drops that unremarked; and
  // the one softening, unless that came with the bodies. Scripts count on a table's columns.
  bool frame = false;
  bool softening_was_read = false;
  // The job's, for bodies without their own.
  double softening = 0;
  std::map<int32_t, double> type_softenings;
};

struct Writing {
  const Snapshot& bodies;  // At least one, and consistent.
  const WriteOptions& options;
  OutputFile& file;
  std::vector<std::string>& notes;

  // Tells the user of something that is dropped, changed or reordered.
  void Note(const std::string& text) const;
  // INVALID_ARGUMENT: "cannot write <file>: <problem>".
  absl::Status Refuse(const std::string& problem) const;
};

// The bodies in a file's order: by group, and within one as they were.
class Grouping {
 public:
  // `group_of` gives a type's group, from 0 to `groups` - 1. Bodies without a type have type 1.
  // Notes it if any body moves.
  Grouping(const Writing& writing, int groups, int (*group_of)(int32_t type));

  int64_t first(int group) const { return bounds_[group]; }
  int64_t count(int group) const { return bounds_[group + 1] - bounds_[group]; }
  // The body at a place in the file.
  int64_t operator[](int64_t place) const { return order_.empty() ? place : order_[place]; }

 private:
  std::vector<int64_t> bounds_;
  std::vector<int64_t> order_;  // Empty if no body moves.
};

// Whether the masses go with a G that neither named units nor the default of 1 would give back.
bool HasUnnamedGravity(const Snapshot& bodies);

// Whether the bodies or their job have softenings; and those with a kernel that is not the default.
bool HasSoftenings(const Writing& writing);
bool HasOwnKernel(const Writing& writing);

// The bodies' softenings, or else the job's in `storage`; empty if there are neither.
std::span<const double> SofteningsToWrite(const Writing& writing, std::vector<double>& storage);

// Refuses `arrays` whose values float32 cannot hold, and notes it if they are rounded.
absl::Status CheckNarrowing(const Writing& writing,
                            const std::vector<std::span<const double>>& arrays);

// Gives `take` the bytes of `count` records, a block at a time. fill(place, bytes) makes one.
template <typename Fill, typename Take>
absl::Status EncodeRecords(int64_t count, int64_t record_bytes, const Fill& fill,
                           const Take& take) {
  const int64_t block_records = std::min(count, (int64_t{1} << 19) / record_bytes + 1);
  std::string block(block_records * record_bytes, '\0');
  for (int64_t first = 0; first < count; first += block_records) {
    const int64_t records = std::min(block_records, count - first);
    char* const bytes = block.data();
    for (int64_t i = 0; i < records; ++i) fill(first + i, bytes + i * record_bytes);
    absl::Status status = take(std::string_view(bytes, records * record_bytes));
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

template <typename Fill>
absl::Status WriteRecords(OutputFile& file, int64_t count, int64_t record_bytes, const Fill& fill) {
  return EncodeRecords(count, record_bytes, fill,
                       [&](std::string_view bytes) { return file.Write(bytes); });
}

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_WRITING_H_
