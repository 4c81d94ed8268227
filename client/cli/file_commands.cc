// The commands that need no server.
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/display.h"
#include "client/cli/input.h"
#include "client/cli/json.h"
#include "client/formats/systems.h"
#include "client/formats/unit_names.h"

namespace orrery::cli {
namespace {

// "40,000 of type 1; 20,000 of type 2".
std::string DescribeTypes(const formats::Snapshot& bodies) {
  const std::map<int32_t, int64_t> counts = formats::CountTypes(bodies);
  constexpr size_t kMostListed = 8;
  if (counts.size() > kMostListed) return FormatCount(std::ssize(counts)) + " different ones";
  return absl::StrJoin(counts, "; ", [](std::string* text, const auto& entry) {
    absl::StrAppend(text, FormatCount(entry.second), " of type ", entry.first);
  });
}

}  // namespace

absl::Status Info(const Arguments& arguments, Console& console) {
  const std::string& path = arguments.files[0];
  ASSIGN_OR_RETURN(const formats::Reading reading, ReadInput(path, arguments, console));
  if (arguments.json) {
    console.Result(FileJson(path, reading));
    return absl::OkStatus();
  }
  const formats::Snapshot& bodies = reading.snapshot;
  const formats::Totals totals = formats::SumUp(bodies);
  std::vector<Row> rows = {
      {"Format", reading.format},
      {"Bodies", absl::StrCat(FormatCount(bodies.size()), bodies.id.empty() ? "" : ", with ids",
                              bodies.type.empty() ? "" : ", with types",
                              bodies.softening.empty() ? "" : ", with softenings",
                              bodies.radius.empty() ? "" : ", with radii")},
      {"Total mass", FormatExact(totals.mass)},
      {"Masses", totals.lightest == totals.heaviest
                     ? absl::StrCat(totals.lightest, " each")
                     : absl::StrCat(totals.lightest, " to ", totals.heaviest)},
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
  if (!bodies.type.empty()) rows.push_back({"Types", DescribeTypes(bodies)});
  if (bodies.softening_kernel != formats::SofteningKernel::kPlummer) {
    rows.push_back({"Softening kernel", formats::KernelName(bodies.softening_kernel)});
  }
  if (bodies.time) rows.push_back({"Time", FormatExact(*bodies.time)});
  if (!bodies.units.empty()) {
    rows.push_back({"Units", bodies.units});
  } else if (const auto& sizes = bodies.unit_sizes) {
    rows.push_back({"Units", formats::DescribeUnitSizes(*sizes)});
  } else if (reading.needs_units) {
    rows.push_back({"Units", "not stated; a run needs --units or --G"});
  }
  if (bodies.gravitational_constant > 0)
    rows.push_back({"G", FormatExact(bodies.gravitational_constant)});
  console.Result(FormatTable(rows));
  return absl::OkStatus();
}

absl::Status Convert(const Arguments& arguments, Console& console) {
  const formats::WriteOptions options{.coordinates = arguments.saved_coordinates(),
                                      .format = arguments.format,
                                      .float32 = arguments.float32};
  RETURN_IF_ERROR(formats::CheckWritable(arguments.output, options));
  ASSIGN_OR_RETURN(const formats::Reading reading,
                   ReadInput(arguments.files[0], arguments, console));
  const auto notes = formats::WriteBodies(arguments.output, reading.snapshot, options);
  if (const absl::Status& saved = notes.status(); !saved.ok()) {
    return absl::IsInvalidArgument(saved) ? saved : absl::AbortedError(saved.message());
  }
  for (const std::string& note : *notes) console.Warn(note);
  if (reading.needs_units) {
    console.Warn(arguments.files[0] +
                 " states no units, and outside GADGET's formats a run takes G for 1; pass "
                 "--units or --G, here or to the run");
  }
  console.Result(arguments.json
                     ? FileJson(arguments.output, reading)
                     : absl::StrCat("Saved ", Counted(reading.snapshot.size(), "body", "bodies"),
                                    " in ", Printable(arguments.output), "\n"));
  return absl::OkStatus();
}

}  // namespace orrery::cli
