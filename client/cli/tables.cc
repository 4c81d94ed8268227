#include "client/cli/tables.h"

#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "client/cli/display.h"
#include "client/cli/job_text.h"
#include "client/cli/names.h"
#include "client/formats/systems.h"
#include "client/formats/text_numbers.h"
#include "client/formats/unit_names.h"
#include "proto/energy.h"

namespace orrery::cli {
namespace {

// A row and its header, of numbers and our own words alone.
struct CsvLine {
  std::string names;
  std::string cells;

  void Add(const std::string& name, const std::string& cell) {
    const char* comma = names.empty() ? "" : ",";
    absl::StrAppend(&names, comma, name);
    absl::StrAppend(&cells, comma, cell);
  }
  void Add(const std::string& name, double value) { Add(name, FormatExact(value)); }
  void Add(const std::string& name, int64_t value) { Add(name, absl::StrCat(value)); }
  void Add(const std::string& prefix, const v1::Vector3& vector) {
    Add(prefix + "x", vector.x());
    Add(prefix + "y", vector.y());
    Add(prefix + "z", vector.z());
  }
  void AddUnits(const v1::Physics& physics) {
    if (!physics.units()) return;
    Add(formats::UnitsHeading(UnitsName(physics.units())), physics.gravitational_constant());
  }
};

std::string IdAt(int64_t place, std::span<const int64_t> ids) {
  return place >= 0 && place < std::ssize(ids) ? absl::StrCat(ids[place]) : "";
}

CsvLine EventLine(const v1::Job& job, int64_t frame, const v1::Event& event,
                  std::span<const int64_t> ids) {
  CsvLine line;
  line.Add("time", event.time());
  line.Add("kind", Name(event.kind()));
  line.Add("body", event.body());
  line.Add("other", event.other());
  line.Add("distance", event.distance());
  line.Add("speed", event.speed());
  line.Add("frame", frame);
  if (!ids.empty()) {
    line.Add("body_id", IdAt(event.body(), ids));
    line.Add("other_id", IdAt(event.other(), ids));
  }
  line.AddUnits(job.spec().physics());
  return line;
}

}  // namespace

std::string DiagnosticsRows(const v1::Job& job, const client::Frame& frame, bool heading) {
  const v1::Physics& physics = job.spec().physics();
  const v1::Diagnostics& at = frame.diagnostics;
  CsvLine line;
  line.Add("frame", frame.index);
  line.Add("time", at.time());
  line.Add("step", at.step());
  line.Add("kinetic_energy", at.kinetic_energy());
  line.Add("potential_energy", at.potential_energy());
  line.Add("energy", TotalEnergy(at));
  line.Add("p", at.momentum());
  line.Add("l", at.angular_momentum());
  line.Add("total_mass", at.total_mass());
  if (!physics.external_potentials().empty()) line.Add("external_energy", at.external_energy());
  if (physics.collisions()) line.Add("merger_energy", at.merger_energy());
  if (LogsEvents(job.spec())) line.Add("events", at.event_count());
  if (const v1::Structure& shape = at.structure(); job.spec().output().structure()) {
    line.Add("virial_ratio", shape.virial_ratio());
    line.Add("bound_mass", shape.bound_mass());
    line.Add("centre_", shape.centre());
    for (int i = 0; i < shape.lagrangian_radii_size() && i < shape.mass_fractions_size(); ++i) {
      line.Add(absl::StrCat("r", 100 * shape.mass_fractions(i)), shape.lagrangian_radii(i));
    }
  }
  line.AddUnits(physics);
  return absl::StrCat(heading ? line.names + "\n" : "", line.cells, "\n");
}

std::string EventRows(const v1::Job& job, const client::Frame& frame, std::span<const int64_t> ids,
                      bool heading) {
  std::string text = heading ? EventLine(job, 0, {}, ids).names + "\n" : "";
  for (const v1::Event& event : frame.events) {
    absl::StrAppend(&text, EventLine(job, frame.index, event, ids).cells, "\n");
  }
  return text;
}

std::string DescribeEvent(const v1::Event& event, std::span<const int64_t> ids) {
  const auto body = [&](int64_t place) {
    const std::string id = IdAt(place, ids);
    return absl::StrCat("body ", place, id.empty() ? "" : absl::StrCat(" (id ", id, ")"));
  };
  const char* link = event.kind() == v1::EVENT_KIND_MERGER ? " into " : " and ";
  return absl::StrFormat("%s at t = %.9g: %s%s, distance %.6g, speed %.6g", Name(event.kind()),
                         event.time(), body(event.body()),
                         event.other() < 0 ? "" : link + body(event.other()), event.distance(),
                         event.speed());
}

absl::Status WriteOutcomes(const v1::Job& job, const client::Outcomes& outcomes,
                           const std::vector<std::string>& system_names, const formats::Grid& grid,
                           formats::OutputFile& file) {
  constexpr size_t kBufferBytes = 1 << 18;
  CsvLine units;
  units.AddUnits(job.spec().physics());
  const char* comma = units.names.empty() ? "" : ",";
  const std::vector<std::string> axes = grid.Names();
  std::string text = "system";
  for (const std::string& axis : axes) absl::StrAppend(&text, ",", axis);
  absl::StrAppend(&text, ",outcome,time,steps,body,other,energy_error",
                  outcomes.megno.empty() ? "" : ",megno",
                  outcomes.handover_time.empty() ? "" : ",handover_time",
                  outcomes.mergers.empty() ? "" : ",mergers", comma, units.names, "\n");
  const auto add = [&text](double value) {
    text += ',';
    formats::AppendNumber(std::isnan(value) ? NAN : value, text);  // Never "-nan".
  };
  std::map<int32_t, std::string> names;
  for (int64_t row = 0; row < outcomes.size(); ++row) {
    formats::AppendSystemCell(system_names, outcomes.system[row], text);
    for (size_t axis = 0; axis < axes.size(); ++axis) add(grid.Value(axis, outcomes.system[row]));
    std::string& name = names[outcomes.outcome[row]];
    if (name.empty()) name = Name(static_cast<v1::Outcome>(outcomes.outcome[row]));
    absl::StrAppend(&text, ",", name);
    add(outcomes.time[row]);
    absl::StrAppend(&text, ",", outcomes.steps[row], ",", outcomes.body[row], ",",
                    outcomes.other[row]);
    add(outcomes.energy_error[row]);
    if (!outcomes.megno.empty()) add(outcomes.megno[row]);
    if (!outcomes.handover_time.empty()) add(outcomes.handover_time[row]);
    if (!outcomes.mergers.empty()) absl::StrAppend(&text, ",", outcomes.mergers[row]);
    absl::StrAppend(&text, comma, units.cells, "\n");
    if (text.size() >= kBufferBytes) {
      RETURN_IF_ERROR(file.Write(text));
      text.clear();
    }
  }
  return file.Write(text);
}

}  // namespace orrery::cli
