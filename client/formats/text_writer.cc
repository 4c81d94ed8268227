#include "client/formats/text_writer.h"

#include <string>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/systems.h"
#include "client/formats/text_numbers.h"
#include "client/formats/unit_names.h"

namespace orrery::formats {
namespace {

constexpr size_t kWriteBytes = 1 << 18;

// Calls visit(array, names of its columns) for each array that is present, in the file's order.
template <typename Visit>
void ForEachArray(const Snapshot& snapshot, bool id_first, const Visit& visit) {
  const auto if_present = [&](const auto& array, std::initializer_list<const char*> names) {
    if (!array.empty()) visit(array, names);
  };
  if (id_first) if_present(snapshot.id, {"id"});
  if_present(snapshot.mass, {"mass"});
  if_present(snapshot.position, {"x", "y", "z"});
  if_present(snapshot.velocity, {"vx", "vy", "vz"});
  if_present(snapshot.acceleration, {"ax", "ay", "az"});
  if_present(snapshot.potential, {"potential"});
  if (!id_first) if_present(snapshot.id, {"id"});
  if_present(snapshot.type, {"type"});
  if_present(snapshot.softening, {"softening"});
  if_present(snapshot.radius, {"radius"});
  if_present(snapshot.absorbed, {"absorbed"});
  if_present(snapshot.system, {"system"});
}

absl::Status WriteTable(const Snapshot& snapshot, char separator, OutputFile& file) {
  const bool spaced = separator == ' ';
  const int64_t count = snapshot.size();
  if (count == 0) return absl::InvalidArgumentError("there are no bodies to write");
  std::string text = spaced ? "# " : "";
  ForEachArray(snapshot, spaced, [&](const auto&, auto names) {
    for (const char* name : names) (text += name) += separator;
  });
  std::string constants;  // The cells that every row ends with.
  if (!snapshot.units.empty()) {
    ASSIGN_OR_RETURN(const UnitSystem* units, FindUnits(snapshot.units));
    (text += UnitsHeading(units->name)) += separator;
    const double own = snapshot.gravitational_constant;
    AppendNumber(own > 0 ? own : units->gravitational_constant, constants);
    constants += separator;
  }
  text.back() = '\n';
  for (int64_t body = 0; body < count; ++body) {
    ForEachArray(snapshot, spaced, [&]<typename T>(const std::vector<T>& array, auto names) {
      for (size_t i = body * names.size(); i < (body + 1) * names.size(); ++i) {
        if (static_cast<const void*>(&array) == &snapshot.system) {
          AppendSystemCell(snapshot.system_names, snapshot.system[i], text);
        } else if constexpr (std::is_integral_v<T>) {
          absl::StrAppend(&text, array[i]);
        } else {
          AppendNumber(array[i], text);
        }
        text += separator;
      }
    });
    text += constants;
    text.back() = '\n';
    if (text.size() >= kWriteBytes) {
      RETURN_IF_ERROR(file.Write(text));
      text.clear();
    }
  }
  return file.Write(text);
}

}  // namespace

absl::Status WriteCsv(const Snapshot& snapshot, OutputFile& file) {
  return WriteTable(snapshot, ',', file);
}

absl::Status WriteTsv(const Snapshot& snapshot, OutputFile& file) {
  return WriteTable(snapshot, '\t', file);
}

absl::Status WriteSpacedText(const Snapshot& snapshot, OutputFile& file) {
  return WriteTable(snapshot, ' ', file);
}

}  // namespace orrery::formats
