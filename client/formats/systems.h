// The systems of an ensemble: their labels, and which bodies are theirs.
#ifndef ORRERY_CLIENT_FORMATS_SYSTEMS_H_
#define ORRERY_CLIENT_FORMATS_SYSTEMS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/snapshot.h"

namespace orrery::formats {

// Fills Snapshot::system from a column's cells. Whole numbers are their own labels, until one cell
// is a name: then all are names, and are numbered as they first appear. For one thread.
class SystemLabeller {
 public:
  void Add(std::string_view cell, Snapshot& snapshot);

 private:
  int64_t Label(std::string name, Snapshot& snapshot);

  std::unordered_map<std::string, int64_t> labels_;
};

// The order that puts each system's bodies together and moves nothing else; empty if they are.
std::vector<int64_t> GroupingOrder(const std::vector<int64_t>& system);

// Where each run of one label starts, and then the number of bodies. Bodies without labels are
// one system.
std::vector<int64_t> SystemBounds(const Snapshot& snapshot);

// Its name, or else its number.
std::string SystemName(const std::vector<std::string>& names, int64_t label);

// The same as a cell of a table: in quotes where it needs them, and never a spreadsheet's formula.
void AppendSystemCell(const std::vector<std::string>& names, int64_t label, std::string& text);

// The bodies of the system with that name or number.
absl::StatusOr<Snapshot> SelectSystem(const Snapshot& snapshot, const std::string& name);

// INVALID_ARGUMENT for the first system that an ensemble cannot hold.
absl::Status CheckSystemSizes(const Snapshot& snapshot);
inline constexpr int64_t kMostSystemBodies = 32;

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_SYSTEMS_H_
