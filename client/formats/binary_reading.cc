#include "client/formats/binary_reading.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/formats/systems.h"
#include "client/formats/unit_rules.h"

namespace orrery::formats {
namespace {

// Why this is no body, to follow "body N"; null if it is one.
const char* FindFault(const Snapshot& bodies, int64_t body) {
  const auto finite = [body](const std::vector<double>& vectors) {
    const double* x = &vectors[3 * body];
    return std::isfinite(x[0]) && std::isfinite(x[1]) && std::isfinite(x[2]);
  };
  const auto sized = [body](const std::vector<double>& values) {
    return values.empty() || (values[body] >= 0 && std::isfinite(values[body]));
  };
  if (!sized(bodies.mass)) return "has a mass that is negative, NaN or infinite";
  if (!finite(bodies.position)) return "has a position that is NaN or infinite";
  if (!finite(bodies.velocity)) return "has a velocity that is NaN or infinite";
  if (!sized(bodies.softening)) return "has a softening that is negative, NaN or infinite";
  if (!sized(bodies.radius)) return "has a radius that is negative, NaN or infinite";
  const bool flag = bodies.absorbed.empty() || (bodies.absorbed[body] & ~1) == 0;
  return flag ? nullptr : "has an absorbed flag that is neither 0 nor 1";
}

absl::Status WeedOutFaults(const std::string& name, const ReadOptions& options, Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  const int64_t count = bodies.size();
  int64_t first = 0;
  while (first < count && FindFault(bodies, first) == nullptr) ++first;
  if (first == count) return absl::OkStatus();

  std::vector<int64_t> sound;
  for (int64_t body = 0; body < count; ++body) {
    if (FindFault(bodies, body) == nullptr) sound.push_back(body);
  }
  reading.skipped_rows = count - std::ssize(sound);
  const std::string fault = absl::StrCat(
      "body ", first, bodies.id.empty() ? "" : absl::StrCat(" (id ", bodies.id[first], ")"), " ",
      FindFault(bodies, first));
  if (sound.empty()) return Malformed(name, fault + ", and no other is sound");
  const std::string share = absl::StrCat(reading.skipped_rows, " of ", count, " bodies");
  if (!options.skip_bad_rows) {
    return Malformed(
        name, absl::StrCat(fault, ". Mend it, or pass --skip-bad-rows to leave out ", share));
  }
  reading.notes.push_back(absl::StrCat(name, ": skipped ", share, "; ", fault));
  bodies = Select(bodies, sound);
  return absl::OkStatus();
}

}  // namespace

absl::Status Malformed(const std::string& name, const std::string& problem) {
  return absl::InvalidArgumentError(absl::StrCat(name, ": ", problem));
}

absl::Status Truncated(const std::string& name, const std::string& evidence) {
  return absl::InvalidArgumentError(absl::StrCat(
      name, " is truncated, or its header is wrong: ", evidence, "; copy or write it again"));
}

std::string Excerpt(const std::string& name) {
  constexpr size_t kLongest = 60;
  return name.size() > kLongest ? name.substr(0, kLongest) + "..." : name;
}

void AdviseHugePages(void* data, size_t bytes) {
  constexpr size_t kHugePage = 1 << 21;
  if (std::align(kHugePage, kHugePage, data, bytes) == nullptr) return;
  madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void NoteGas(const std::string& name, int64_t count, Reading& reading) {
  if (count == 0) return;
  reading.notes.push_back(absl::StrCat(name, ": its gas (", count,
                                       count == 1 ? " particle" : " particles",
                                       ") is taken as point masses, with no pressure"));
}

void NoteCosmological(const std::string& name, const std::string& detail, Reading& reading) {
  reading.notes.push_back(absl::StrCat(
      name, ": this cosmological snapshot (", detail,
      ") is taken as an isolated system, with no expansion and no periodic box; its numbers are "
      "used as they are stored, without factors of a or h"));
}

void NotePeriodic(const std::string& name, const std::string& detail, Reading& reading) {
  reading.notes.push_back(
      absl::StrCat(name, ": this periodic box (", detail, ") is taken as an isolated system"));
}

void NoteWrappedIds(const std::string& name, Reading& reading) {
  const std::vector<int64_t>& ids = reading.snapshot.id;
  const auto first = std::ranges::find_if(ids, [](int64_t id) { return id < 0; });
  if (first == ids.end()) return;
  reading.notes.push_back(
      absl::StrCat(name, ": ids from 2^63 on keep their bits but become negative, as ",
                   static_cast<uint64_t>(*first), " becomes ", *first));
}

void NoteUnused(const std::string& name, const std::set<std::string>& arrays, Reading& reading) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string> listed;
  for (const std::string& array : arrays) {
    if (listed.size() < kMostListed) listed.push_back(Excerpt(array));
  }
  if (listed.empty()) return;
  reading.notes.push_back(absl::StrCat(name, ": not used: ", absl::StrJoin(listed, ", "),
                                       arrays.size() > kMostListed ? ", ..." : ""));
}

absl::Status FinishReading(const std::string& name, const ReadOptions& options, Reading& reading) {
  Snapshot& bodies = reading.snapshot;
  if (bodies.mass.empty()) return absl::InvalidArgumentError(name + " holds no bodies");
  if (bodies.time && !std::isfinite(*bodies.time)) {
    return Malformed(name, absl::StrCat("its time is ", *bodies.time, ", not a finite number"));
  }
  RETURN_IF_ERROR(WeedOutFaults(name, options, reading));
  const std::vector<int64_t> order = GroupingOrder(bodies.system);
  if (!order.empty()) bodies = Select(bodies, order);
  return SettleUnits(name, options, reading);
}

}  // namespace orrery::formats
