#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/physics/percentile.h"
#include "server/physics/planets/event_log.h"
#include "server/physics/planets/roster.h"
#include "server/physics/planets/setup.h"

namespace orrery::physics {
namespace {

constexpr size_t kParticleBytes = 128;  // Particle of kernels/planets/particles.cl.
// The particle with the worst encounter holds up a whole table, so tables are as long as may be.
constexpr double kTableSeconds = 0.1;

// Course of kernels/planets/system.cl, member for member.
struct Course {
  enum Status : int32_t { kRunning, kArrived, kStopped };

  double time;
  double time_low;
  int64_t steps;
  int64_t interactions;
  Status status;
  int32_t rows;
  int32_t count;
  int32_t mergers;
  double handover_time;
  double merger_energy;
  Event stop;
};

// The job's own trajectory, or the copy of it that goes on to a frame's time.
struct Track {
  opencl::Buffer slot;
  opencl::Buffer particles;
  Course course = {};
  // The massive bodies fill the next table while the particles follow the current one.
  int rows = 0;
  int next_rows = 0;
  int particles_left = 0;   // They have yet to follow the current table.
  int particles_begun = 0;  // The last of those, which are part of the way through it.
  EventList events;
};

absl::Status Stalled(const Event& stall) {
  return absl::OutOfRangeError(absl::StrCat(
      "the step has shrunk to nothing after a time of ", stall.time, ", where body ", stall.body,
      " (counting from 0) meets ",
      stall.other < 0 ? "the centre of an external potential; use a plummer potential instead"
                      : absl::StrCat("body ", stall.other,
                                     "; give them radii and add --collisions merge, or use radau "
                                     "with --softening")));
}

class LoneSystem : public AdaptiveIntegrator {
 public:
  LoneSystem(State& state, const PlanetOptions& options)
      : state_(state), device_(state.device), options_(options), rules_(RulesOf(state, options)) {}

  absl::Status Prepare(BodiesView bodies) {
    ASSIGN_OR_RETURN(std::vector<int32_t> members, MakeRoster(bodies));
    ASSIGN_OR_RETURN(extras_, Extras::Create(state_, options_, std::move(members)));
    RETURN_IF_ERROR(Build());
    RETURN_IF_ERROR(Allocate());
    if (particles_ > 0) RETURN_IF_ERROR(StartParticles(bodies));
    RETURN_IF_ERROR(device_.queues().Launch(
        start_, {}, rules_, *own_.slot, *state_.position, *state_.velocity, *state_.mass,
        *extras_.radius, *extras_.members, massive_, options_.handed_over ? 0 : step_));
    return ReadCourse(own_);
  }

  absl::StatusOr<Sighting> Observe(double previous, double time) override {
    Sighting sighting;
    if (time != options_.span.start) {
      RETURN_IF_ERROR(Drive(own_, time, /*land=*/false));
      RETURN_IF_ERROR(CopyTrack());
      RETURN_IF_ERROR(Drive(copy_, time, /*land=*/true));
      RETURN_IF_ERROR(Show(copy_));
      sighting = Describe(previous, time);
    }
    RETURN_IF_ERROR(device_.queues().Launch(
        field_, opencl::Grid::Over(state_.count), rules_, *state_.position, *state_.velocity,
        *state_.mass, *extras_.absorbed, *extras_.members, massive_, state_.count, *state_.field));
    RETURN_IF_ERROR(extras_.Read(state_, sighting));
    return sighting;
  }

  absl::StatusOr<std::string> Save() override {
    while (own_.particles_left > 0) {
      RETURN_IF_ERROR(LaunchParticles(own_));
      RETURN_IF_ERROR(Collect(own_).status());
    }
    // The counts go last, in an event of their own.
    std::vector<Event> events = own_.events.waiting;
    const std::array<int64_t, 2> counts = {own_.events.count, own_.events.dropped};
    std::memcpy(&events.emplace_back(), counts.data(), sizeof counts);
    return SaveRegions(device_, kPlanetStateVersion, Regions(own_), opencl::Bytes(events));
  }

  absl::Status Restore(const std::string& saved) override {
    ASSIGN_OR_RETURN(const std::string rest,
                     RestoreRegions(device_, kPlanetStateVersion, Regions(own_), saved));
    if (rest.empty() || rest.size() % sizeof(Event) != 0) {
      return absl::DataLossError("the checkpoint's events are damaged");
    }
    std::vector<Event> events(rest.size() / sizeof(Event));
    std::memcpy(events.data(), rest.data(), rest.size());
    std::array<int64_t, 2> counts = {};
    std::memcpy(counts.data(), &events.back(), sizeof counts);
    events.pop_back();
    own_.events = {counts[0], counts[1], std::move(events)};
    return ReadCourse(own_);
  }

  Position position() const override { return {own_.course.time, own_.course.steps}; }
  double time_step() const override { return step_; }

 private:
  // The massive bodies in their order, and then the test particles.
  absl::StatusOr<std::vector<int32_t>> MakeRoster(BodiesView bodies) {
    std::vector<int32_t> members;
    for (int i = 0; i < state_.count; ++i) {
      if (options_.absorbed.empty() || !options_.absorbed[i]) members.push_back(i);
    }
    const std::span<int32_t> particles(
        std::stable_partition(members.begin(), members.end(),
                              [&](int i) { return bodies.mass[i] > 0; }),
        members.end());
    const std::span<int32_t> massive(members.data(), members.size() - particles.size());
    massive_ = static_cast<int>(massive.size());
    particles_ = static_cast<int>(particles.size());
    if (massive_ > kMostMassiveBodies) {
      return absl::InvalidArgumentError(absl::StrCat(
          massive_, " bodies have mass, but radau and wh take at most ", kMostMassiveBodies,
          "; make the light ones massless, or use --integrator hermite"));
    }
    OrderMembers(bodies, rules_.gravity, options_.mapping, massive);
    if (!options_.mapping) return members;
    if (massive.empty()) {
      return absl::InvalidArgumentError(
          "no body has mass, so there are no orbits for wh to follow; use --integrator radau");
    }
    step_ = options_.step > 0 ? options_.step
                              : std::min(rules_.end - rules_.start,
                                         ChooseMapStep(bodies, rules_.gravity, massive, particles));
    return members;
  }

  absl::Status Build() {
    opencl::ProgramCache& programs = device_.programs();
    opencl::ProgramKey key = PlanetProgram("lone.cl", state_, options_);
    key.defines["TABLE"] = particles_ > 0;
    slot_bytes_ = ShapeSlots(massive_, massive_, options_, key);
    ASSIGN_OR_RETURN(start_, programs.AcquireKernel(key, "start_system"));
    ASSIGN_OR_RETURN(advance_, programs.AcquireKernel(key, "advance_system"));
    ASSIGN_OR_RETURN(show_, programs.AcquireKernel(key, "show_system"));
    ASSIGN_OR_RETURN(field_, programs.AcquireKernel(key, "sum_field"));
    if (particles_ == 0) return absl::OkStatus();
    pace_ = Pace(64, kTableSeconds);
    key = PlanetProgram("particles.cl", state_, options_);
    key.defines["IN_REGISTERS"] = 1;
    key.register_limit = 96;
    ASSIGN_OR_RETURN(map_particles_, programs.AcquireKernel(key, "map_particles"));
    key.register_limit = 255;
    ASSIGN_OR_RETURN(start_particles_, programs.AcquireKernel(key, "start_particles"));
    ASSIGN_OR_RETURN(join_rows_, programs.AcquireKernel(key, "join_rows"));
    ASSIGN_OR_RETURN(advance_particles_, programs.AcquireKernel(key, "advance_particles"));
    ASSIGN_OR_RETURN(show_particles_, programs.AcquireKernel(key, "show_particles"));
    return absl::OkStatus();
  }

  absl::Status Allocate() {
    constexpr int kTableBytes = 8 << 20;
    constexpr int kMostRows = 2048;
    opencl::BufferPool& pool = device_.pool();
    for (Track* track : {&own_, &copy_}) {
      ASSIGN_OR_RETURN(track->slot, pool.AcquireZeros(slot_bytes_));
      if (particles_ == 0) continue;
      ASSIGN_OR_RETURN(track->particles, pool.Acquire(particles_ * kParticleBytes));
    }
    const int row_bytes = kTableRowBytes + massive_ * kTableSourceBytes;
    table_rows_ = particles_ == 0 ? 1 : std::min(kMostRows, kTableBytes / row_bytes);
    for (opencl::Buffer* table : {&table_, &next_table_}) {
      ASSIGN_OR_RETURN(*table, pool.AcquireZeros(table_rows_ * row_bytes));
    }
    rules_.event_room = options_.has_events() ? 65536 + 2 * int64_t{particles_} : 0;
    return log_.Open(device_, rules_.event_room);
  }

  // A row of the table is the least that a launch can do, so the massive bodies' steps must not be
  // far longer than the particles' own.
  absl::Status StartParticles(BodiesView bodies) {
    constexpr double kStepsARow = 16;
    Vector moment = {};
    double mass = 0;
    for (int i = 0; i < state_.count && state_.external_count == 0; ++i) {
      moment = moment + bodies.mass[i] * bodies.motion.position[i];
      mass += bodies.mass[i];
    }
    const Vector centre = mass > 0 ? 1 / mass * moment : moment;
    RETURN_IF_ERROR(device_.queues().Launch(
        start_particles_, opencl::Grid::Over(particles_), rules_, *state_.externals,
        *state_.position, *state_.velocity, *state_.mass, *extras_.members, massive_, particles_,
        cl_double3{{centre[0], centre[1], centre[2]}}, *own_.particles, *state_.field));
    std::vector<double> rates2(particles_);
    RETURN_IF_ERROR(device_.transfer().Download(state_.field, opencl::WritableBytes(rates2)));
    rules_.longest_step = kStepsARow * rules_.eta / std::sqrt(Percentile(std::move(rates2), 0.9));
    return absl::OkStatus();
  }

  std::vector<opencl::Region> Regions(const Track& track) const {
    std::vector<opencl::Region> regions = {{track.slot, slot_bytes_}};
    if (particles_ > 0) regions.push_back({track.particles, particles_ * kParticleBytes});
    return regions;
  }

  absl::Status CopyTrack() {
    const std::vector<opencl::Region> from = Regions(own_);
    const std::vector<opencl::Region> to = Regions(copy_);
    for (size_t i = 0; i < from.size(); ++i) {
      RETURN_IF_ERROR(device_.queues().Copy(*from[i].buffer, *to[i].buffer, from[i].bytes));
    }
    copy_.events = {};
    return absl::OkStatus();
  }

  absl::Status ReadCourse(Track& track) {
    return log_.Drain(track.events, {{track.slot, sizeof(Course)}}, {&track.course});
  }

  // As advance_system takes `until` and `land`.
  absl::Status Drive(Track& track, double until, bool land) {
    for (bool running = true; running || track.particles_left > 0;) {
      // Kernels that run side by side must not both write to the log.
      const bool beside = track.particles_left > 0;
      const bool fills = running && track.next_rows == 0 && !(beside && options_.has_events());
      double interactions = 0;
      if (fills) {
        ASSIGN_OR_RETURN(interactions, FillTable(track, until, land));
        running = track.course.status == Course::kRunning;
      } else {
        RETURN_IF_ERROR(LaunchParticles(track));
        ASSIGN_OR_RETURN(interactions, Collect(track));
      }
      RETURN_IF_ERROR(state_.throttle.Launched(interactions));
      if (running || track.particles_left > 0) RETURN_IF_ERROR(state_.throttle.EndBatch());
    }
    return absl::OkStatus();
  }

  // Moves the massive bodies, and beside them any particles that wait. Returns the least number of
  // interactions that it took.
  absl::StatusOr<double> FillTable(Track& track, double until, bool land) {
    opencl::Queues& queues = device_.queues();
    const Course& course = track.course;
    const int rows = std::clamp(particle_pace_.work() / std::max(1, particles_), 1, table_rows_);
    const bool beside = track.particles_left > 0;
    const int budget = pace_.work();
    pace_.Start();
    RETURN_IF_ERROR(opencl::SetArguments(advance_, rules_, *state_.externals, log_.buffer(),
                                         *track.slot, *next_table_, rows, until, int{land},
                                         budget));
    RETURN_IF_ERROR(beside
                        ? queues.EnqueueBeside(advance_, {}, [&] { return LaunchParticles(track); })
                        : queues.Enqueue(advance_, {}));
    RETURN_IF_ERROR(ReadCourse(track));
    if (course.status == Course::kStopped && course.stop.kind != Event::kCollision) {
      return Stalled(course.stop);
    }
    if (course.status == Course::kRunning && course.rows < rows) pace_.Note(budget);
    track.next_rows = course.rows;
    const double moved = beside ? NoteParticles(track) : 0;
    RETURN_IF_ERROR(TurnTables(track));
    return static_cast<double>(course.interactions) + moved;
  }

  absl::Status LaunchParticles(const Track& track) {
    const int end = track.particles_left;
    const int resumed = track.particles_begun > 0;
    // A few more than the pace allows are better than a launch for those few.
    const int paced = std::max(64, particle_pace_.work() / track.rows);
    launched_ = resumed ? track.particles_begun : end / 2 < paced ? end : paced;
    // On a CPU, a few particles should still reach every core.
    const int group = device_.info().is_cpu ? 8 : 32;
    const int groups = (launched_ + group - 1) / group;
    const int spread = std::min(launched_, 8 * device_.info().compute_units);
    // The first arguments are TABLE_PARAMETERS. Until the next frame, the field is free for a list.
    const auto launch = [&](opencl::Kernel& kernel, int64_t group_count, const auto&... rest) {
      return device_.queues().Launch(kernel, {group_count, group}, rules_, *state_.externals,
                                     log_.buffer(), *table_, track.rows, *extras_.members, massive_,
                                     *extras_.radius, end - launched_, end, *track.particles,
                                     *state_.field, rest...);
    };
    particle_pace_.Start();
    if (options_.mapping && !resumed) {
      RETURN_IF_ERROR(device_.queues().Clear(*state_.field, 0, sizeof(cl_int4)));
      RETURN_IF_ERROR(launch(map_particles_, groups));
    }
    return launch(advance_particles_, std::max(groups, spread), resumed, spread);
  }

  // Waits for a launch of particles alone, and returns as FillTable does.
  absl::StatusOr<double> Collect(Track& track) {
    RETURN_IF_ERROR(log_.Drain(track.events));
    const double interactions = NoteParticles(track);
    RETURN_IF_ERROR(TurnTables(track));
    return interactions;
  }

  // After their launch has ended and the log is drained.
  double NoteParticles(Track& track) {
    const double work = track.particles_begun > 0 ? 0 : static_cast<double>(launched_) * track.rows;
    if (work > 0) particle_pace_.Note(work);
    track.particles_begun = log_.unfinished_particles() ? launched_ : 0;
    track.particles_left -= launched_ - track.particles_begun;
    return work * std::max(1, massive_);
  }

  // Once all particles have followed the current table.
  absl::Status TurnTables(Track& track) {
    if (track.particles_left > 0 || track.next_rows == 0) return absl::OkStatus();
    std::swap(table_, next_table_);
    track.rows = std::exchange(track.next_rows, 0);
    track.particles_left = particles_;
    if (!options_.mapping) return absl::OkStatus();
    return device_.queues().Launch(join_rows_, opencl::Grid::Over(track.rows), *table_, track.rows,
                                   massive_);
  }

  absl::Status Show(const Track& track) {
    RETURN_IF_ERROR(device_.queues().Launch(show_, {}, *track.slot, *state_.position,
                                            *state_.velocity, *state_.mass, *extras_.radius,
                                            *extras_.absorbed));
    if (particles_ == 0) return absl::OkStatus();
    return device_.queues().Launch(show_particles_, opencl::Grid::Over(particles_),
                                   *track.particles, *extras_.members, massive_, particles_,
                                   *state_.position, *state_.velocity, *extras_.absorbed);
  }

  // The copy finds the events up to the frame that the trajectory itself finds only later.
  Sighting Describe(double previous, double time) {
    const Course& course = copy_.course;
    Sighting sighting = {.steps = course.steps, .merger_energy = course.merger_energy};
    std::vector<Event>& ahead = copy_.events.waiting;
    if (course.status == Course::kStopped) {
      sighting.halt = ahead.emplace_back(course.stop);
      ++copy_.events.count;
    }
    const bool last = sighting.halt || time == rules_.end;
    if (!last) {  // The map dates an escape to the end of a step, and this step was cut short.
      copy_.events.count -= static_cast<int64_t>(std::erase_if(ahead, [&](const Event& event) {
        return event.kind == Event::kEscape && event.time >= time * (1 - 2e-15);
      }));
    }
    const double handover = (last ? course : own_.course).handover_time;
    if (!std::isnan(handover)) sighting.handover_time = handover;
    sighting.event_count = own_.events.count + copy_.events.count;
    sighting.events_dropped = own_.events.dropped + copy_.events.dropped;
    std::vector<Event> events = std::exchange(own_.events.waiting, {});
    events.insert(events.end(), ahead.begin(), ahead.end());
    sighting.events = EventsSince(previous == rules_.start ? std::nullopt : std::optional(previous),
                                  std::move(events));
    return sighting;
  }

  State& state_;
  opencl::Device& device_;
  const PlanetOptions options_;
  KernelRules rules_;
  int massive_ = 0;
  int particles_ = 0;
  double step_ = 0;
  size_t slot_bytes_ = 0;
  int table_rows_ = 0;
  Extras extras_ = {};
  int launched_ = 0;  // Particles, in their latest launch.
  opencl::Buffer table_, next_table_;
  EventLog log_;
  Track own_;
  Track copy_;
  Pace pace_{64};                            // In the map's steps.
  Pace particle_pace_{4096, kTableSeconds};  // In particles times rows.
  opencl::Kernel start_, advance_, show_, field_;
  opencl::Kernel start_particles_, join_rows_, map_particles_, advance_particles_, show_particles_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AdaptiveIntegrator>> MakeLoneSystem(State& state, BodiesView bodies,
                                                                   const PlanetOptions& options) {
  auto system = std::make_unique<LoneSystem>(state, options);
  RETURN_IF_ERROR(system->Prepare(bodies));
  return system;
}

}  // namespace orrery::physics
