#include "client/cli/json.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "client/cli/clock.h"
#include "client/cli/job_text.h"
#include "client/cli/names.h"
#include "client/cli/potentials.h"
#include "client/formats/systems.h"
#include "orrery/v1/orrery.pb.h"
#include "proto/energy.h"

namespace orrery::cli {
namespace {

using Json = nlohmann::ordered_json;

// All ASCII, so that no name can hold a terminal's control character.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

Json If(bool known, const Json& value) { return known ? value : Json(); }

Json Timestamp(bool known, const google::protobuf::Timestamp& time) {
  return If(known, absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", ToTime(time), absl::UTCTimeZone()));
}

Json Vector(const v1::Vector3& vector) { return Json::array({vector.x(), vector.y(), vector.z()}); }

// The 99th percentile goes by the plain name, as that is what --accuracy bounds.
void AddForceError(bool known, const v1::ForceError& error, Json& json) {
  json["force_error"] = If(known, error.percentile_99());
  json["force_error_median"] = If(known, error.median());
  json["force_error_worst"] = If(known, error.worst());
  json["force_error_samples"] = If(known, error.samples());
}

Json ToJson(const v1::TreeMethod& tree) {
  Json json;
  json["order"] = tree.order();
  json["tolerance"] = tree.tolerance();
  json["precision"] = Name(tree.precision());
  return json;
}

Json ToJson(const v1::Event& event) {
  Json json;
  json["kind"] = Name(event.kind());
  json["time"] = event.time();
  json["body"] = event.body();
  json["other"] = If(event.other() >= 0, event.other());
  json["distance"] = event.distance();
  json["speed"] = event.speed();
  return json;
}

Json ToJson(const v1::Structure& shape) {
  Json json;
  json["centre"] = Vector(shape.centre());
  json["mass_fractions"] =
      std::vector(shape.mass_fractions().begin(), shape.mass_fractions().end());
  json["lagrangian_radii"] =
      std::vector(shape.lagrangian_radii().begin(), shape.lagrangian_radii().end());
  json["half_mass_radius"] = HalfMassRadius(shape);
  json["virial_ratio"] = shape.virial_ratio();
  json["bound_mass"] = shape.bound_mass();
  return json;
}

Json ToJson(const v1::EnsembleSummary& summary) {
  Json json;
  json["systems"] = summary.systems();
  json["survived"] = summary.survived();
  json["collisions"] = summary.collisions();
  json["encounters"] = summary.encounters();
  json["escapes"] = summary.escapes();
  json["step_limits"] = summary.step_limits();
  json["stalls"] = summary.stalls();
  json["handovers"] = summary.handovers();
  json["largest_energy_error"] = summary.largest_energy_error();
  return json;
}

// What a frame and its job both show.
void AddHistory(bool known, const v1::Diagnostics& at, Json& json) {
  json["external_energy"] = If(known, at.external_energy());
  json["merger_energy"] = If(known, at.merger_energy());
  json["event_count"] = at.event_count();
  json["events_dropped"] = at.events_dropped();
  json["handover_time"] = If(at.has_handover_time(), at.handover_time());
  json["structure"] = If(at.has_structure(), ToJson(at.structure()));
  json["ensemble"] = If(at.has_ensemble(), ToJson(at.ensemble()));
}

void AddModelOptions(const v1::Model& model, Json& json) {
  json["mass_function"] = If(model.mass_function() != 0, Name(model.mass_function()));
  json["king_w0"] = If(model.has_king_w0(), model.king_w0());
  json["model_virial_ratio"] = If(model.has_virial_ratio(), model.virial_ratio());
  json["mass_ratio"] = If(model.has_mass_ratio(), model.mass_ratio());
  json["pericentre"] = If(model.has_pericentre(), model.pericentre());
  json["separation"] = If(model.has_separation(), model.separation());
  json["inclination"] = If(model.has_inclination(), model.inclination());
  json["model_mass"] = If(model.has_mass(), model.mass());
  json["model_length"] = If(model.has_length(), model.length());
}

Json ToJson(const v1::Frame& frame) {
  const v1::Diagnostics& at = frame.diagnostics();
  Json json;
  json["frame"] = frame.index();
  json["time"] = at.time();
  json["step"] = at.step();
  json["kinetic_energy"] = at.kinetic_energy();
  json["potential_energy"] = at.potential_energy();
  json["energy"] = TotalEnergy(at);
  json["momentum"] = Vector(at.momentum());
  json["angular_momentum"] = Vector(at.angular_momentum());
  AddForceError(at.has_force_error(), at.force_error(), json);
  AddHistory(true, at, json);
  return json;
}

void AddSpec(const v1::Job& job, Json& json) {
  const v1::JobSpec& spec = job.spec();
  const v1::Physics& physics = spec.physics();
  json["name"] = spec.name();
  json["group"] = spec.group();
  json["labels"] = std::map<std::string, std::string>(spec.labels().begin(), spec.labels().end());
  json["user"] = job.user();
  json["task"] = Name(spec.task());
  json["model"] = If(spec.has_model(), Name(spec.model().kind()));
  json["seed"] = If(spec.has_model(), spec.model().seed());
  AddModelOptions(spec.model(), json);
  json["t_start"] = StartTime(spec);
  json["t_end"] = physics.end_time();
  json["dt"] = job.has_method() ? Json(job.method().time_step())
                                : If(physics.has_time_step(), physics.time_step());
  json["dt_chosen"] = job.method().time_step_chosen();
  json["softening"] = physics.softening();
  json["least_softening"] = If(job.has_method(), job.method().least_softening());
  json["most_softening"] = If(job.has_method(), job.method().most_softening());
  json["softening_kernel"] = Name(physics.softening_kernel());
  json["type_softening"] = Json::object();
  for (const v1::TypeSoftening& entry : physics.type_softenings()) {
    json["type_softening"][std::to_string(entry.type())] = entry.softening();
  }
  json["time_steps"] = Name(physics.time_steps());
  json["step_accuracy"] = If(physics.has_step_accuracy(), physics.step_accuracy());
  json["G"] = physics.gravitational_constant();
  json["units"] = If(physics.units() != 0, UnitsName(physics.units()));
  json["potentials"] = Json::array();
  for (const v1::ExternalPotential& potential : physics.external_potentials()) {
    json["potentials"].push_back(DescribePotential(potential));
  }
  json["post_newtonian"] = physics.post_newtonian();
  json["speed_of_light"] = If(physics.has_speed_of_light(), physics.speed_of_light());
  json["collisions"] = If(physics.collisions() != 0, Name(physics.collisions()));
  json["encounter_distance"] = If(physics.encounter_distance() > 0, physics.encounter_distance());
  json["escape_distance"] = If(physics.escape_distance() > 0, physics.escape_distance());
  json["megno"] = spec.ensemble().megno();
  json["max_steps"] = If(spec.has_ensemble(), spec.ensemble().max_steps());
  json["integrator"] = Name(physics.integrator());
  json["force"] = Name(job.has_method() ? job.method().force_method() : physics.force_method());
  json["accuracy"] = job.method().has_tree() ? Json(job.method().tree().accuracy())
                                             : If(physics.has_accuracy(), physics.accuracy());
  json["tree"] = If(job.method().has_tree(), ToJson(job.method().tree()));
  json["precision"] = Name(physics.precision());
  json["priority"] = spec.scheduling().priority();
}

Json ToJson(const v1::Job& stored) {
  const v1::Job job = OnClock(stored);
  const v1::Progress& progress = job.progress();
  Json json;
  json["id"] = job.id();
  json["state"] = StateName(job.state());
  json["n"] = job.body_count();
  json["steps"] = progress.steps();
  json["time"] = progress.time();
  const bool summed = job.has_latest() && !job.spec().has_ensemble();
  json["energy_initial"] = If(summed, TotalEnergy(job.initial()));
  json["energy_final"] = If(summed, TotalEnergy(job.latest()));
  json["energy_error"] = If(job.has_latest(), job.energy_error());
  json["wall_seconds"] = job.run_seconds();
  AddForceError(job.has_force_error(), job.force_error(), json);
  json["kinetic_energy"] = If(summed, job.latest().kinetic_energy());
  json["potential_energy"] = If(summed, job.latest().potential_energy());
  AddHistory(summed, job.latest(), json);
  json["halt"] = If(job.has_halt(), ToJson(job.halt()));
  json["virial_ratio"] = If(job.method().has_virial_ratio(), job.method().virial_ratio());
  json["total_steps"] = progress.total_steps();
  json["progress"] = progress.fraction();
  json["remaining_seconds"] = If(progress.has_remaining_seconds(), progress.remaining_seconds());
  json["frame_count"] = job.frame_count();
  json["output_bytes"] = job.output_bytes();
  json["state_reason"] = job.state_reason();
  json["failure"] = If(job.has_failure(), job.failure().message());
  json["warnings"] = std::vector(job.warnings().begin(), job.warnings().end());
  json["devices"] = Json::array();
  for (const v1::Placement& placement : job.placements()) {
    Json& device = json["devices"].emplace_back();
    device["id"] = placement.device_id();
    device["name"] = placement.device_name();
    device["kind"] = Name(placement.device_kind());
    device["share"] = placement.share();
  }
  json["retries"] = job.retries();
  json["bits_may_differ"] = job.bits_may_differ();
  AddSpec(job, json);
  json["create_time"] = Timestamp(job.has_create_time(), job.create_time());
  json["start_time"] = Timestamp(job.has_start_time(), job.start_time());
  json["end_time"] = Timestamp(job.has_end_time(), job.end_time());
  return json;
}

Json ToJson(const v1::Device& device) {
  Json json;
  json["index"] = device.index();
  json["id"] = device.id();
  json["name"] = device.name();
  json["kind"] = Name(device.kind());
  json["state"] = absl::AsciiStrToUpper(Name(device.state()));
  json["state_reason"] = device.state_reason();
  json["platform"] = device.platform();
  json["driver_version"] = device.driver_version();
  json["compute_units"] = device.compute_units();
  json["float64"] = device.float64();
  json["memory_bytes"] = device.memory_bytes();
  json["memory_used_bytes"] = device.memory_used_bytes();
  json["max_buffer_bytes"] = device.max_buffer_bytes();
  json["mixed_interactions_per_second"] = device.mixed_interactions_per_second();
  json["double_interactions_per_second"] = device.double_interactions_per_second();
  json["job_id"] = device.job_id();
  json["running_jobs"] = device.running_jobs();
  json["worker_pid"] = device.worker_pid();
  return json;
}

template <typename Message>
Json ToJson(const std::vector<Message>& messages) {
  Json json = Json::array();
  for (const Message& message : messages) json.push_back(ToJson(message));
  return json;
}

std::string Wrap(const char* key, Json value) {
  Json json;
  json[key] = std::move(value);
  return Dump(json);
}

// Adds an array to a dumped object. A tree of all its elements would take several times their text.
template <typename Item, typename Convert>
void DumpArray(const char* key, const std::vector<Item>& items, Convert to_json,
               std::string& object) {
  object.resize(object.rfind('}'));
  absl::StrAppend(&object, object == "{" ? "\"" : ",\"", key, "\":[");
  for (const Item& item : items) {
    object += Dump(to_json(item));
    object.back() = ',';
  }
  if (!items.empty()) object.pop_back();
  object += "]}\n";
}

Json CellJson(const std::string& column, const std::string& cell) {
  if (cell.empty()) return nullptr;
  if (SweepTable::IsText(column)) return cell;
  if (uint64_t whole = 0; absl::SimpleAtoi(cell, &whole)) return whole;
  if (int64_t whole = 0; absl::SimpleAtoi(cell, &whole)) return whole;
  if (double real = 0; absl::SimpleAtod(cell, &real)) return real;
  return cell;
}

}  // namespace

std::string JobJson(const v1::Job& job) { return Dump(ToJson(job)); }

std::string WatchJson(const v1::Job& job, const std::vector<v1::Frame>& frames,
                      const std::vector<v1::Event>& events, std::span<const int64_t> ids) {
  const auto id = [&](int64_t place) {
    return place >= 0 && place < std::ssize(ids) ? Json(ids[place]) : Json();
  };
  const auto frame_json = [](const v1::Frame& frame) { return ToJson(frame); };
  const auto event_json = [&](const v1::Event& event) {
    Json json = ToJson(event);
    json["body_id"] = id(event.body());
    json["other_id"] = id(event.other());
    return json;
  };
  std::string text = JobJson(job);
  DumpArray("frames", frames, frame_json, text);
  DumpArray("events", events, event_json, text);
  return text;
}

std::string JobsJson(const std::vector<v1::Job>& jobs) {
  const auto job_json = [](const v1::Job& job) { return ToJson(job); };
  std::string text = "{}";
  DumpArray("jobs", jobs, job_json, text);
  return text;
}

std::string DeletedJson(const std::vector<std::string>& ids) { return Wrap("deleted", ids); }

std::string GroupJson(const v1::Group& group) {
  Json json;
  json["group"] = group.name();
  for (const auto& [state, count] : CountsByState(group)) json[Name(state)] = count;
  return Dump(json);
}

std::string DeviceJson(const v1::Device& device) { return Dump(ToJson(device)); }

std::string DevicesJson(const std::vector<v1::Device>& devices) {
  return Wrap("devices", ToJson(devices));
}

std::string FileJson(const std::string& path, const formats::Reading& reading) {
  const formats::Totals totals = formats::SumUp(reading.snapshot);
  Json json;
  json["file"] = path;
  json["format"] = reading.format;
  json["n"] = reading.snapshot.size();
  json["total_mass"] = totals.mass;
  json["kinetic_energy"] = totals.kinetic_energy;
  json["centre_of_mass"] = totals.centre_of_mass;
  json["centre_of_mass_velocity"] = totals.centre_of_mass_velocity;
  json["has_ids"] = !reading.snapshot.id.empty();
  json["has_types"] = !reading.snapshot.type.empty();
  json["has_softenings"] = !reading.snapshot.softening.empty();
  json["softening_kernel"] = formats::KernelName(reading.snapshot.softening_kernel);
  json["has_radii"] = !reading.snapshot.radius.empty();
  json["systems"] =
      If(!reading.snapshot.system.empty(), formats::SystemBounds(reading.snapshot).size() - 1);
  json["units"] = If(!reading.snapshot.units.empty(), reading.snapshot.units);
  const double constant = reading.snapshot.gravitational_constant;
  json["G"] = If(constant > 0, constant);
  json["time"] = If(reading.snapshot.time.has_value(), reading.snapshot.time.value_or(0));
  json["skipped_rows"] = reading.skipped_rows;
  return Dump(json);
}

std::string SweepJson(const std::string& group, int64_t reused, const SweepTable& table) {
  Json json;
  json["group"] = group;
  json["reused"] = reused;
  const auto run_json = [&](const SweepRow& row) {
    Json run;
    for (const std::string& column : table.columns)
      run[column] = CellJson(column, Cell(row, column));
    return run;
  };
  std::string text = Dump(json);
  DumpArray("runs", table.rows, run_json, text);
  return text;
}

std::string RenderJson(const std::string& path, const render::Report& report) {
  Json json;
  json["file"] = path;
  json["style"] = report.style == render::Style::kOrbits ? "orbits" : "density";
  json["pictures"] = report.pictures;
  json["extent"] = report.extent;
  json["centre"] = report.centre;
  json["ranges"] = Json::array();
  for (const render::Range& range : report.ranges)
    json["ranges"].push_back({range.low, range.high});
  json["warnings"] = report.notes;
  return Dump(json);
}

std::string ErrorJson(const absl::Status& status) {
  Json error;
  error["code"] = absl::StatusCodeToString(status.code());
  error["message"] = std::string(status.message());
  return Wrap("error", std::move(error));
}

}  // namespace orrery::cli
