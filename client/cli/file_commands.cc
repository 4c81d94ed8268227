// The commands that need no server.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/display.h"
#include "client/cli/input.h"
#include "client/cli/json.h"
#include "client/formats/systems.h"

namespace orrery::cli {

absl::Status Info(const Arguments& arguments, Console& console) {
  const std::string& path = arguments.files[0];
  ASSIGN_OR_RETURN(const formats::Reading reading, ReadInput(path, arguments, console));
  if (arguments.json) {
    console.Result(FileJson(path, reading));
    return absl::OkStatus();
  }
  const formats::Snapshot& bodies = reading.snapshot;
  const formats::Totals totals = formats::SumUp(bodies);
  const auto [lightest, heaviest] = std::ranges::minmax(bodies.mass);
  std::vector<Row> rows = {
      {"Format", reading.format},
      {"Bodies", absl::StrCat(FormatCount(bodies.size()), bodies.id.empty() ? "" : ", with ids",
                              bodies.type.empty() ? "" : ", with types",
                              bodies.softening.empty() ? "" : ", with softenings",
                              bodies.radius.empty() ? "" : ", with radii")},
      {"Total mass", FormatExact(totals.mass)},
      {"Masses", lightest == heaviest ? absl::StrCat(lightest, " each")
                                      : absl::StrCat(lightest, " to ", heaviest)},
      {"Kinetic energy", FormatExact(totals.kinetic_energy)},
      {"Centre of mass", absl::StrJoin(totals.centre_of_mass, "  ")},
      {"Its velocity", absl::StrJoin(totals.centre_of_mass_velocity, "  ")},
  };
  if (!bodies.system.empty()) {
    rows.push_back({"Systems", FormatCount(std::ssize(formats::SystemBounds(bodies)) - 1)});
  }
  if (!reading.orbits.empty()) {
    const bool jacobi = reading.elements == formats::Coordinates::kJacobi;
    rows.push_back({"Elements", jacobi ? "Jacobi" : "heliocentric"});
  }
  if (!bodies.units.empty()) rows.push_back({"Units", bodies.units});
  console.Result(FormatTable(rows));
  return absl::OkStatus();
}

absl::Status Convert(const Arguments& arguments, Console& console) {
  RETURN_IF_ERROR(formats::CheckWritable(arguments.output));
  ASSIGN_OR_RETURN(const formats::Reading reading,
                   ReadInput(arguments.files[0], arguments, console));
  if (const absl::Status saved =
          formats::WriteBodies(arguments.output, reading.snapshot, arguments.saved_coordinates());
      !saved.ok()) {
    return absl::IsInvalidArgument(saved) ? saved : absl::AbortedError(saved.message());
  }
  console.Result(arguments.json
                     ? FileJson(arguments.output, reading)
                     : absl::StrCat("Saved ", Counted(reading.snapshot.size(), "body", "bodies"),
                                    " in ", Printable(arguments.output), "\n"));
  return absl::OkStatus();
}

}  // namespace orrery::cli
