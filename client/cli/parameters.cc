#include "client/cli/parameters.h"

#include <algorithm>
#include <map>
#include <type_traits>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/cli/clock.h"
#include "client/cli/display.h"
#include "client/cli/names.h"
#include "client/cli/potentials.h"
#include "client/cli/values.h"
#include "orrery/v1/job.pb.h"

namespace orrery::cli {
namespace {

using Spec = v1::JobSpec;
using Text = const std::string&;

absl::StatusOr<double> NotNegative(Text text) {
  ASSIGN_OR_RETURN(const double value, ParseReal(text));
  if (value < 0) return absl::InvalidArgumentError("must not be negative, but is " + text);
  return value;
}

absl::StatusOr<double> Positive(Text text) {
  ASSIGN_OR_RETURN(const double value, ParseReal(text));
  if (value <= 0) return absl::InvalidArgumentError("must be positive, but is " + text);
  return value;
}

absl::Status SetStartTime(Text text, Spec& spec) {
  ASSIGN_OR_RETURN(const double start, ParseReal(text));
  if (start != 0) (*spec.mutable_labels())[kStartLabel] = FormatExact(start);
  return absl::OkStatus();
}

// The value of a flag that takes none.
absl::StatusOr<bool> On(Text /*text*/) { return true; }

template <int64_t kLeast, int64_t kMost = INT64_MAX>
absl::StatusOr<int64_t> Whole(Text text) {
  return ParseWhole(text, kLeast, kMost);
}

absl::StatusOr<uint64_t> Seed(Text text) {
  if (uint64_t seed = 0; absl::SimpleAtoi(text, &seed)) return seed;
  return ParseWhole(text, 0, INT64_MAX);
}

// The part of a spec that has this setter.
template <typename Message, typename Field>
Message& PartWith(void (Message::* /*setter*/)(Field), Spec& spec) {
  if constexpr (std::is_same_v<Message, v1::Model>) return *spec.mutable_model();
  if constexpr (std::is_same_v<Message, v1::Physics>) return *spec.mutable_physics();
  if constexpr (std::is_same_v<Message, v1::Output>) return *spec.mutable_output();
  if constexpr (std::is_same_v<Message, v1::Ensemble>) return *spec.mutable_ensemble();
  if constexpr (std::is_same_v<Message, v1::Scheduling>) return *spec.mutable_scheduling();
}

// Passes the parsed text to a setter.
template <auto kSetter, auto kParse>
absl::Status Set(Text text, Spec& spec) {
  ASSIGN_OR_RETURN(const auto value, kParse(text));
  (PartWith(kSetter, spec).*kSetter)(value);
  return absl::OkStatus();
}

absl::Status SetShares(Text text, Spec& spec) {
  for (const absl::string_view share : absl::StrSplit(text, ',')) {
    ASSIGN_OR_RETURN(const double weight, Positive(std::string(share)));
    spec.mutable_scheduling()->add_device_shares(weight);
  }
  return absl::OkStatus();
}

// In order of type, so that equal settings make equal specs.
absl::Status SetTypeSoftenings(Text text, Spec& spec) {
  std::map<int64_t, double> lengths;
  for (const absl::string_view entry : absl::StrSplit(text, ',')) {
    const std::vector<std::string> sides = absl::StrSplit(entry, '=');
    if (sides.size() != 2) {
      return absl::InvalidArgumentError(
          absl::StrCat("write TYPE=EPS for each type, as 1=1.0,2=0.4, not \"", text, "\""));
    }
    ASSIGN_OR_RETURN(const int64_t type, ParseWhole(sides[0], INT32_MIN, INT32_MAX));
    if (lengths.contains(type)) {
      return absl::InvalidArgumentError(absl::StrCat("type ", type, " is given twice"));
    }
    ASSIGN_OR_RETURN(lengths[type], NotNegative(sides[1]));
  }
  for (const auto& [type, length] : lengths) {
    v1::TypeSoftening& entry = *spec.mutable_physics()->add_type_softenings();
    entry.set_type(static_cast<int32_t>(type));
    entry.set_softening(length);
  }
  return absl::OkStatus();
}

constexpr Parameter kParameters[] = {
    {"model", "NAME", "Model", "plummer, king, hernquist, sphere, cube, galaxy or two-galaxies",
     Set<&v1::Model::set_kind, ParseName<v1::ModelKind>>},
    {"n", "N", "Model", "The number of bodies", Set<&v1::Model::set_body_count, Whole<1>>},
    {"seed", "S", "Model", "The seed (default 0)", Set<&v1::Model::set_seed, Seed>},
    {"mass-function", "NAME", "Model", "equal (default) or kroupa",
     Set<&v1::Model::set_mass_function, ParseName<v1::MassFunction>>},
    {"king-w0", "W0", "Model", "King: the central potential (default 6)",
     Set<&v1::Model::set_king_w0, Positive>},
    {"virial-ratio", "Q", "Model", "Sphere and cube: 2K/|W| (default 1)",
     Set<&v1::Model::set_virial_ratio, NotNegative>},
    {"mass-ratio", "R", "Model", "Two galaxies: the second's mass over the first's (default 1)",
     Set<&v1::Model::set_mass_ratio, Positive>},
    {"pericentre", "L", "Model", "Two galaxies: their closest approach (default 0.5)",
     Set<&v1::Model::set_pericentre, NotNegative>},
    {"separation", "L", "Model", "Two galaxies: their distance at the start (default 8)",
     Set<&v1::Model::set_separation, Positive>},
    {"inclination", "DEG", "Model", "Two galaxies: the second disc's tilt (default 60)",
     Set<&v1::Model::set_inclination, ParseReal>},
    {"model-mass", "M", "Model", "Scale the model to this total mass (default 1)",
     Set<&v1::Model::set_mass, Positive>},
    {"model-length", "L", "Model", "Scale the model's unit of length to this (default 1)",
     Set<&v1::Model::set_length, Positive>},

    {"t-end", "T", "Physics", "The end time; one before the start runs backwards",
     Set<&v1::Physics::set_end_time, ParseReal>},
    {"t-start", "T", "Physics", "The time at the start (default: the file's, or 0)", SetStartTime,
     Parameter::kList},
    {"dt", "DT", "Physics", "The step (default: chosen from the bodies)",
     Set<&v1::Physics::set_time_step, Positive>},
    {"time-steps", "NAME", "Physics", "shared (default), or individual: --dt over powers of two",
     Set<&v1::Physics::set_time_steps, ParseName<v1::TimeSteps>>},
    {"step-accuracy", "ETA", "Physics", "Of adaptive steps (default 0.01; with radau and wh, 1e-9)",
     Set<&v1::Physics::set_step_accuracy, Positive>},
    {"softening", "EPS", "Physics", "The softening length (default: the file's, or 0)",
     Set<&v1::Physics::set_softening, NotNegative>},
    {"type-softening", "T=EPS,..", "Physics", "Softening lengths by type, as 1=1.0,2=0.4",
     SetTypeSoftenings, Parameter::kList},
    {"softening-kernel", "NAME", "Physics",
     "plummer, or GADGET's spline, of length 2.8 EPS (default: the file's, or plummer)",
     Set<&v1::Physics::set_softening_kernel, ParseName<v1::SofteningKernel>>},
    {"G", "G", "Physics", "The gravitational constant (default: that of the units, or 1)",
     Set<&v1::Physics::set_gravitational_constant, Positive>},
    {"integrator", "NAME", "Physics", "leapfrog (default), yoshida4, hermite, radau or wh",
     Set<&v1::Physics::set_integrator, ParseName<v1::Integrator>>},
    {"force", "NAME", "Physics", "auto (default), direct or tree",
     Set<&v1::Physics::set_force_method, ParseName<v1::ForceMethod>>},
    {"accuracy", "A", "Physics",
     "The tree's relative force error, for 99% of bodies (default 2e-3)",
     Set<&v1::Physics::set_accuracy, Positive>},
    {"precision", "NAME", "Physics", "mixed or double (default: double with radau and wh)",
     Set<&v1::Physics::set_precision, ParseName<v1::Precision>>},
    {"frames", "K", "Physics", "Frames to add, evenly spaced up to the end (default 1)",
     Set<&v1::Output::set_frames, Whole<1>>},
    {"units", "NAME", "Physics",
     "nbody, si, au/yr/Msun, au/day/Msun, pc/Myr/Msun, pc/km/s/Msun or gadget",
     Set<&v1::Physics::set_units, ParseUnits>, Parameter::kList},
    {"potential", "KIND[:K=V,..]", "Physics",
     "Add point-mass, plummer, hernquist, nfw or miyamoto-nagai, as nfw:mass=5,a=2; or milky-way. "
     "May be repeated",
     [](Text t, Spec& s) { return AddPotentials(t, *s.mutable_physics()); }, Parameter::kRepeated},
    {"structure", "", "Physics",
     "Measure Lagrangian radii, virial ratio and bound mass in each frame",
     Set<&v1::Output::set_structure, On>},

    {"post-newtonian", "", "With radau or wh",
     "Add the first relativistic term of the heaviest body",
     Set<&v1::Physics::set_post_newtonian, On>},
    {"speed-of-light", "C", "With radau or wh", "For that term (default: that of the units)",
     Set<&v1::Physics::set_speed_of_light, Positive>},
    {"collisions", "NAME", "With radau or wh",
     "merge or halt, when bodies touch; needs a radius column",
     Set<&v1::Physics::set_collisions, ParseName<v1::Collisions>>},
    {"encounter-distance", "D", "With radau or wh",
     "Log approaches within D; in an ensemble, stop there",
     Set<&v1::Physics::set_encounter_distance, NotNegative>},
    {"escape-distance", "D", "With radau or wh",
     "Log bodies that get this far; in an ensemble, stop there",
     Set<&v1::Physics::set_escape_distance, NotNegative>},

    {"megno", "", "Ensemble", "Measure the chaos indicator MEGNO of each system",
     Set<&v1::Ensemble::set_megno, On>},
    {"max-steps", "K", "Ensemble", "Give up a system after K steps (default 1e8)",
     Set<&v1::Ensemble::set_max_steps, Whole<1>>},

    {"devices", "K", "Scheduling", "Split the job over K devices (default 1)",
     Set<&v1::Scheduling::set_device_count, Whole<1, INT32_MAX>>},
    {"device-kind", "KIND", "Scheduling", "gpu or cpu (default: a GPU if there is one)",
     Set<&v1::Scheduling::set_device_kind, ParseName<v1::DeviceKind>>},
    {"shares", "W,W", "Scheduling", "Fixed shares of the work, fastest device first", SetShares,
     Parameter::kList},
    {"priority", "P", "Scheduling", "-100 to 100; higher runs sooner (default 0)",
     Set<&v1::Scheduling::set_priority, Whole<-100, 100>>, Parameter::kScheduling},
    {"wall-limit", "TIME", "Scheduling",
     "Pause after running this long, as 90 or 2h; 0 for no limit",
     Set<&v1::Scheduling::set_wall_limit_seconds, ParseSeconds>, Parameter::kScheduling},
    {"output-limit", "SIZE", "Scheduling",
     "Pause before the frames pass this, as 2GiB; 0 for the server's limit",
     Set<&v1::Output::set_limit_bytes, ParseBytes>, Parameter::kScheduling},
};

absl::Status CheckSource(const Arguments& arguments, const Settings& settings) {
  const bool model = settings.contains("model");
  if (model == !arguments.files.empty()) {
    return absl::InvalidArgumentError(model ? "give a file or --model, not both"
                                            : "no bodies: give a file, or --model plummer --n N");
  }
  if (model && (arguments.system || !arguments.grid.empty())) {
    return absl::InvalidArgumentError("--grid and --system go with a file, not with --model");
  }
  if (model && !settings.contains("n")) {
    return absl::InvalidArgumentError("--model needs --n, the number of bodies");
  }
  if (!model && (settings.contains("n") || settings.contains("seed"))) {
    return absl::InvalidArgumentError("--n and --seed go with --model, not with a file");
  }
  for (const auto& [name, text] : settings) {
    const std::string section = FindParameter(name).section;
    if (section == (model ? "Ensemble" : "Model")) {
      return absl::InvalidArgumentError(
          absl::StrCat("--", name, " goes with ",
                       model ? "a file, not with --model" : "--model, not with a file"));
    }
  }
  return absl::OkStatus();
}

// Protocol Buffers cannot carry a string that is not UTF-8.
absl::Status SetNames(const Arguments& arguments, Spec& spec) {
  RETURN_IF_ERROR(ForFlag("name", CheckUtf8(arguments.name)));
  spec.set_name(arguments.name);
  spec.set_group(arguments.group);
  for (const std::string& label : arguments.labels) {
    RETURN_IF_ERROR(ForFlag("label", CheckUtf8(label)));
    const size_t equals = label.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError(
          absl::StrCat("--label: write KEY=VALUE, not \"", label, "\""));
    }
    (*spec.mutable_labels())[label.substr(0, equals)] = label.substr(equals + 1);
  }
  return absl::OkStatus();
}

}  // namespace

std::span<const Parameter> Parameters() { return kParameters; }

const Parameter& FindParameter(const std::string& name) {
  return *std::ranges::find_if(kParameters, [&](const Parameter& p) { return name == p.name; });
}

absl::Status ApplySettings(const Settings& settings, v1::JobSpec& spec) {
  for (const auto& [name, text] : settings) {
    RETURN_IF_ERROR(ForFlag(name, FindParameter(name).set(text, spec)));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::JobSpec> MakeSpec(const Arguments& arguments, const Settings& settings,
                                     bool forces_only) {
  Spec spec;
  RETURN_IF_ERROR(ApplySettings(settings, spec));
  RETURN_IF_ERROR(CheckSource(arguments, settings));
  RETURN_IF_ERROR(SetNames(arguments, spec));
  if (forces_only) {
    // A simulation's own options are accepted, so that one set serves both commands.
    spec.set_task(v1::TASK_FORCES);
    spec.mutable_physics()->clear_end_time();
    spec.mutable_physics()->clear_time_step();
    spec.mutable_physics()->clear_time_steps();
    spec.mutable_physics()->clear_step_accuracy();
    spec.mutable_physics()->clear_collisions();
    spec.mutable_physics()->clear_encounter_distance();
    spec.mutable_physics()->clear_escape_distance();
    spec.mutable_output()->clear_frames();
    spec.clear_ensemble();
  } else if (!settings.contains("t-end")) {
    return absl::InvalidArgumentError("--t-end is required: the time to integrate to");
  } else {
    RETURN_IF_ERROR(StartClock(spec));
  }
  if (const int shares = spec.scheduling().device_shares_size(); shares > 0) {
    if (settings.contains("devices") && spec.scheduling().device_count() != shares) {
      return absl::InvalidArgumentError(
          absl::StrCat("--shares: ", shares, " weights for --devices ", settings.at("devices"),
                       "; give one a device"));
    }
    spec.mutable_scheduling()->set_device_count(shares);
  }
  return spec;
}

}  // namespace orrery::cli
