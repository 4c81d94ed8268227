#include "server/worker/sightings.h"

#include <algorithm>

#include "proto/arrays.h"

namespace orrery::worker {
namespace {

using physics::Outcome;

// A stream holds a whole message while it waits for its watcher.
constexpr size_t kRowsAMessage = 2048;

v1::Event EventMessage(const physics::Event& event) {
  v1::Event message;
  message.set_kind(static_cast<v1::EventKind>(event.kind));
  message.set_time(event.time);
  message.set_body(event.body);
  message.set_other(event.other);
  message.set_distance(event.distance);
  message.set_speed(event.speed);
  return message;
}

void AddEvents(const std::vector<physics::Event>& events, Snapshot& snapshot) {
  for (size_t i = 0; i < events.size(); ++i) {
    if (i % kRowsAMessage == 0) {
      snapshot.items.emplace_back().mutable_events()->set_frame(snapshot.frame->index());
    }
    *snapshot.items.back().mutable_events()->add_events() = EventMessage(events[i]);
  }
}

void AddOutcomes(std::span<const Outcome> outcomes, std::span<const int64_t> labels,
                 const v1::JobSpec& spec, Snapshot& snapshot) {
  for (size_t first = 0; first < outcomes.size(); first += kRowsAMessage) {
    const auto rows = outcomes.subspan(first, std::min(kRowsAMessage, outcomes.size() - first));
    const auto set = [&]<typename T>(v1::Array* array, T, auto member) {
      std::vector<T> column;
      for (const Outcome& row : rows) column.push_back(row.*member);
      SetArray<T>(column, 1, *array);
    };
    v1::Outcomes& message = *snapshot.items.emplace_back().mutable_outcomes();
    message.set_offset(static_cast<int64_t>(first));
    SetArray(labels.subspan(first, rows.size()), 1, *message.mutable_system());
    set(message.mutable_outcome(), int32_t{}, &Outcome::kind);
    set(message.mutable_time(), double{}, &Outcome::time);
    set(message.mutable_steps(), int64_t{}, &Outcome::steps);
    set(message.mutable_body(), int32_t{}, &Outcome::body);
    set(message.mutable_other(), int32_t{}, &Outcome::other);
    set(message.mutable_energy_error(), double{}, &Outcome::energy_error);
    if (spec.ensemble().megno()) set(message.mutable_megno(), double{}, &Outcome::megno);
    if (spec.physics().integrator() == v1::INTEGRATOR_WH) {
      set(message.mutable_handover_time(), double{}, &Outcome::handover_time);
    }
    if (spec.physics().collisions() == v1::COLLISIONS_MERGE) {
      set(message.mutable_mergers(), int32_t{}, &Outcome::mergers);
    }
  }
}

void Summarise(std::span<const Outcome> outcomes, v1::EnsembleSummary& summary) {
  const auto count = [&](Outcome::Kind kind) {
    return std::ranges::count(outcomes, kind, &Outcome::kind);
  };
  summary.set_survived(count(Outcome::kSurvived));
  summary.set_collisions(count(Outcome::kCollision));
  summary.set_encounters(count(Outcome::kEncounter));
  summary.set_escapes(count(Outcome::kEscape));
  summary.set_step_limits(count(Outcome::kStepLimit));
  summary.set_stalls(count(Outcome::kStalled));
  for (const Outcome& row : outcomes) {
    if (!std::isnan(row.handover_time)) summary.set_handovers(summary.handovers() + 1);
    if (row.kind == Outcome::kStalled) continue;
    summary.set_largest_energy_error(std::max(summary.largest_energy_error(), row.energy_error));
  }
}

}  // namespace

void AddSighting(physics::Sighting sighting, const protocol::Start& start, Snapshot& snapshot) {
  const v1::Diagnostics& earlier = start.leg().earlier();
  v1::Diagnostics& sums = *snapshot.frame->mutable_diagnostics();
  sums.set_merger_energy(earlier.merger_energy() + sighting.merger_energy);
  sums.set_event_count(earlier.event_count() + sighting.event_count);
  sums.set_events_dropped(earlier.events_dropped() + sighting.events_dropped);
  if (earlier.has_handover_time()) {
    sums.set_handover_time(std::abs(earlier.handover_time()));
  } else if (sighting.handover_time) {
    sums.set_handover_time(*sighting.handover_time);
  }
  if (sighting.halt) snapshot.halt = EventMessage(*sighting.halt);
  AddEvents(sighting.events, snapshot);

  if (start.spec().has_ensemble()) {
    std::vector<int64_t> labels;
    std::ranges::unique_copy(snapshot.identities->system, std::back_inserter(labels));
    sums.mutable_ensemble()->set_systems(std::ssize(labels));
    Summarise(sighting.outcomes, *sums.mutable_ensemble());
    AddOutcomes(sighting.outcomes, labels, start.spec(), snapshot);
  }
  if (!sighting.mass.empty()) {
    auto merged = std::make_shared<Identities>(*snapshot.identities);
    merged->mass = std::move(sighting.mass);
    merged->radius = std::move(sighting.radius);
    merged->absorbed = std::move(sighting.absorbed);
    snapshot.identities = std::move(merged);
  }
}

}  // namespace orrery::worker
