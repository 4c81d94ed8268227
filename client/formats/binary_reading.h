// What the readers of binary formats share.
#ifndef ORRERY_CLIENT_FORMATS_BINARY_READING_H_
#define ORRERY_CLIENT_FORMATS_BINARY_READING_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/formats/reading.h"

namespace orrery::formats {

// More bodies than any file holds, and few enough that no count of their bytes overflows.
inline constexpr int64_t kMostFileBodies = int64_t{1} << 48;

// INVALID_ARGUMENT: "<name>: <problem>".
absl::Status Malformed(const std::string& name, const std::string& problem);
// The same for a file that holds less than it claims.
absl::Status Truncated(const std::string& name, const std::string& evidence);

// A name from a file, fit for a message.
std::string Excerpt(const std::string& name);

void AdviseHugePages(void* data, size_t bytes);

// Like reserve() and resize(), but with far fewer page faults, which otherwise take longer than the
// reading.
template <typename T>
void ReserveHuge(std::vector<T>& values, size_t count) {
  values.reserve(count);
  AdviseHugePages(values.data(), count * sizeof(T));
}

template <typename T>
void Allocate(std::vector<T>& values, int64_t count) {
  ReserveHuge(values, count);
  values.resize(count);
}

void NoteGas(const std::string& name, int64_t count, Reading& reading);
// `detail` says how the file shows it.
void NoteCosmological(const std::string& name, const std::string& detail, Reading& reading);
void NotePeriodic(const std::string& name, const std::string& detail, Reading& reading);
// For ids that were unsigned in the file, and have kept their bits.
void NoteWrappedIds(const std::string& name, Reading& reading);
void NoteUnused(const std::string& name, const std::set<std::string>& arrays, Reading& reading);

// Makes what a file stated into a Reading as reading.h promises it: refuses or skips what is no
// body, puts systems together, and settles the units with the options.
absl::Status FinishReading(const std::string& name, const ReadOptions& options, Reading& reading);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_BINARY_READING_H_
