#include "client/formats/text_writer.h"

#include <charconv>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/systems.h"
#include "client/formats/text_numbers.h"
#include "client/formats/unit_names.h"

namespace orrery::formats {
namespace {

constexpr size_t kWriteBytes = 1 << 18;
constexpr size_t kLongestNumber = 24;  // As -2.2250738585072014e-308.

// Six numbers a body; none for Cartesian coordinates.
absl::StatusOr<std::vector<double>> ListElements(const Snapshot& snapshot,
                                                 Coordinates coordinates) {
  std::vector<double> values;
  if (coordinates == Coordinates::kCartesian) return values;
  if (snapshot.mass.empty() || snapshot.position.empty() || snapshot.velocity.empty()) {
    return absl::InvalidArgumentError("orbital elements need masses, positions and velocities");
  }
  values.reserve(6 * snapshot.size());
  const std::vector<int64_t> bounds = SystemBounds(snapshot);
  for (size_t i = 0; i + 1 < bounds.size(); ++i) {
    ASSIGN_OR_RETURN(const std::vector<Orbit> orbits,
                     FindOrbits(snapshot, bounds[i], bounds[i + 1] - bounds[i], coordinates));
    for (const Orbit& orbit : orbits) {
      for (const Element element : {Element::kAxis, Element::kEccentricity, Element::kInclination,
                                    Element::kNode, Element::kPeriapsis, Element::kMeanAnomaly}) {
        values.push_back(orbit[element]);
      }
    }
  }
  return values;
}

// Calls visit(array, names of its columns) for each array that is present, in the file's order.
template <typename Visit>
void ForEachArray(const Snapshot& snapshot, const std::vector<double>& elements,
                  std::span<const double> softening, bool id_first, const Visit& visit) {
  const auto if_present = [&](const auto& array, std::initializer_list<const char*> names) {
    if (!array.empty()) visit(array, names);
  };
  if (id_first) if_present(snapshot.id, {"id"});
  if_present(snapshot.mass, {"mass"});
  if_present(elements, {"a", "e", "inc_deg", "node_deg", "periapsis_deg", "mean_anomaly_deg"});
  if (elements.empty()) {
    if_present(snapshot.position, {"x", "y", "z"});
    if_present(snapshot.velocity, {"vx", "vy", "vz"});
  }
  if_present(snapshot.acceleration, {"ax", "ay", "az"});
  if_present(snapshot.potential, {"potential"});
  if (!id_first) if_present(snapshot.id, {"id"});
  if_present(snapshot.type, {"type"});
  if_present(softening, {"softening"});
  if_present(snapshot.radius, {"radius"});
  if_present(snapshot.absorbed, {"absorbed"});
  if_present(snapshot.system, {"system"});
}

absl::Status WriteTable(const Writing& writing, char separator) {
  const Snapshot& snapshot = writing.bodies;
  const Coordinates coordinates = writing.options.coordinates;
  OutputFile& file = writing.file;
  const bool spaced = separator == ' ';
  const int64_t count = snapshot.size();
  ASSIGN_OR_RETURN(const std::vector<double> elements, ListElements(snapshot, coordinates));
  std::vector<double> job_softening;
  const std::span<const double> softening = SofteningsToWrite(writing, job_softening);
  std::string text = spaced ? "# " : "";
  std::vector<char> row;
  ForEachArray(snapshot, elements, softening, spaced, [&](const auto&, auto names) {
    row.resize(row.size() + names.size() * (kLongestNumber + 1));
    for (const char* name : names) (text += name) += separator;
  });
  std::string constants;  // The cells that every row ends with.
  if (!elements.empty()) {
    (text += "jacobi") += separator;
    constants = {coordinates == Coordinates::kJacobi ? '1' : '0', separator};
  }
  if (!snapshot.units.empty()) {
    ASSIGN_OR_RETURN(const UnitSystem* units, FindUnits(snapshot.units));
    (text += UnitsHeading(units->name)) += separator;
    const double own = snapshot.gravitational_constant;
    AppendNumber(own > 0 ? own : units->gravitational_constant, constants);
    constants += separator;
  } else if (HasUnnamedGravity(snapshot)) {
    (text += "gravitational_constant") += separator;
    AppendNumber(snapshot.gravitational_constant, constants);
    constants += separator;
  }
  text.back() = '\n';
  for (int64_t body = 0; body < count; ++body) {
    char* next = row.data();
    ForEachArray(snapshot, elements, softening, spaced, [&](const auto& array, auto names) {
      if (static_cast<const void*>(&array) == &snapshot.system) return;
      for (size_t i = body * names.size(); i < (body + 1) * names.size(); ++i) {
        next = std::to_chars(next, next + kLongestNumber, array[i]).ptr;
        *next++ = separator;
      }
    });
    text.append(row.data(), next);
    if (!snapshot.system.empty()) {
      AppendSystemCell(snapshot.system_names, snapshot.system[body], text);
      text += separator;
    }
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

absl::Status WriteCsv(const Writing& writing) { return WriteTable(writing, ','); }

absl::Status WriteTsv(const Writing& writing) { return WriteTable(writing, '\t'); }

absl::Status WriteSpacedText(const Writing& writing) { return WriteTable(writing, ' '); }

}  // namespace orrery::formats
