// The named systems of units, as files and the command line spell them.
#ifndef ORRERY_CLIENT_FORMATS_UNIT_NAMES_H_
#define ORRERY_CLIENT_FORMATS_UNIT_NAMES_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/snapshot.h"

namespace orrery::formats {

enum class Dimension { kMass, kLength, kSpeed, kTime };

struct UnitSystem {
  const char* name;
  double gravitational_constant;  // That of proto/units.h, which this library does not link.
  const char* spellings[4];       // By Dimension, in lower case and without punctuation.
  std::optional<UnitSizes> sizes;
};

std::span<const UnitSystem> UnitSystems();

// Letter case and punctuation do not count, so the API's UNITS_AU_YR_MSUN is au/yr/Msun. The error
// lists the choices.
absl::StatusOr<const UnitSystem*> FindUnits(std::string_view name);

// The system whose units are all within a relative `tolerance` of these; null if there is none.
const UnitSystem* MatchUnits(const UnitSizes& sizes, double tolerance);

// "centimetres grams centimetres-a-second", and back. The sizes must be positive and finite.
std::string FormatUnitSizes(const UnitSizes& sizes);
std::optional<UnitSizes> ParseUnitSizes(const std::string& text);

// "100 cm, 1000 g, 100 cm/s", for people.
std::string DescribeUnitSizes(const UnitSizes& sizes);

// Whether a column's `unit`, spelled as above, is a known one that `system` does not use.
bool Contradicts(const UnitSystem& system, Dimension dimension, const std::string& unit);

// "G[au/yr/Msun]": the heading of the column that names a table's units, and holds G in each row.
std::string UnitsHeading(const std::string& units);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_UNIT_NAMES_H_
