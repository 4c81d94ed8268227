#include "client/cli/parameters.h"

#include <algorithm>
#include <map>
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
absl::StatusOr<bool> On() { return true; }

absl::StatusOr<uint64_t> Seed(Text text) {
  if (uint64_t seed = 0; absl::SimpleAtoi(text, &seed)) return seed;
  return ParseWhole(text, 0, INT64_MAX);
}

// Passes a parsed value to a message's setter.
template <typename Message, typename Field, typename Value>
absl::Status Set(Message* message, void (Message::*setter)(Field),
                 const absl::StatusOr<Value>& value) {
  if (value.ok()) (message->*setter)(static_cast<Field>(*value));
  return value.status();
}

absl::Status SetShares(Text text, Spec& spec) {
  for (const absl::string_view share : absl::StrSplit(text, ',')) {
    RETURN_IF_ERROR(Set(spec.mutable_scheduling(), &v1::Scheduling::add_device_shares,
                        Positive(std::string(share))));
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
     [](Text t, Spec& s) {
       return Set(s.mutable_model(), &v1::Model::set_kind, ParseName<v1::ModelKind>(t));
     }},
    {"n", "N", "Model", "The number of bodies",
     [](Text t, Spec& s) {
       return Set(s.mutable_model(), &v1::Model::set_body_count, ParseWhole(t, 1, INT64_MAX));
     }},
    {"seed", "S", "Model", "The seed (default 0)",
     [](Text t, Spec& s) { return Set(s.mutable_model(), &v1::Model::set_seed, Seed(t)); }},
    {"mass-function", "NAME", "Model", "equal (default) or kroupa",
     [](Text t, Spec& s) {
       return Set(s.mutable_model(), &v1::Model::set_mass_function, ParseName<v1::MassFunction>(t));
     }},
    {"king-w0", "W0", "Model", "King: the central potential (default 6)",
     [](Text t, Spec& s) { return Set(s.mutable_model(), &v1::Model::set_king_w0, Positive(t)); }},
    {"virial-ratio", "Q", "Model", "Sphere and cube: 2K/|W| (default 1)",
     [](Text t, Spec& s) {
       return Set(s.mutable_model(), &v1::Model::set_virial_ratio, NotNegative(t));
     }},
    {"mass-ratio", "R", "Model", "Two galaxies: the second's mass over the first's (default 1)",
     [](Text t, Spec& s) {
       return Set(s.mutable_model(), &v1::Model::set_mass_ratio, Positive(t));
     }},
    {"pericentre", "L", "Model", "Two galaxies: their closest approach (default 0.5)",
     [](Text t, Spec& s) {
       return Set(s.mutable_model(), &v1::Model::set_pericentre, NotNegative(t));
     }},
    {"separation", "L", "Model", "Two galaxies: their distance at the start (default 8)",
     [](Text t, Spec& s) {
       return Set(s.mutable_model(), &v1::Model::set_separation, Positive(t));
     }},
    {"inclination", "DEG", "Model", "Two galaxies: the second disc's tilt (default 60)",
     [](Text t, Spec& s) {
       return Set(s.mutable_model(), &v1::Model::set_inclination, ParseReal(t));
     }},
    {"model-mass", "M", "Model", "Scale the model to this total mass (default 1)",
     [](Text t, Spec& s) { return Set(s.mutable_model(), &v1::Model::set_mass, Positive(t)); }},
    {"model-length", "L", "Model", "Scale the model's unit of length to this (default 1)",
     [](Text t, Spec& s) { return Set(s.mutable_model(), &v1::Model::set_length, Positive(t)); }},

    {"t-end", "T", "Physics", "The end time; one before the start runs backwards",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_end_time, ParseReal(t));
     }},
    {"t-start", "T", "Physics", "The time at the start (default: the file's, or 0)", SetStartTime,
     Parameter::kList},
    {"dt", "DT", "Physics", "The step (default: chosen from the bodies)",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_time_step, Positive(t));
     }},
    {"time-steps", "NAME", "Physics", "shared (default), or individual: --dt over powers of two",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_time_steps, ParseName<v1::TimeSteps>(t));
     }},
    {"step-accuracy", "ETA", "Physics", "Of adaptive steps (default 0.01; with radau and wh, 1e-9)",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_step_accuracy, Positive(t));
     }},
    {"softening", "EPS", "Physics", "The softening length (default: the file's, or 0)",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_softening, NotNegative(t));
     }},
    {"type-softening", "T=EPS,..", "Physics", "Softening lengths by type, as 1=1.0,2=0.4",
     SetTypeSoftenings, Parameter::kList},
    {"softening-kernel", "NAME", "Physics",
     "plummer, or GADGET's spline, of length 2.8 EPS (default: the file's, or plummer)",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_softening_kernel,
                  ParseName<v1::SofteningKernel>(t));
     }},
    {"G", "G", "Physics", "The gravitational constant (default: that of the units, or 1)",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_gravitational_constant, Positive(t));
     }},
    {"integrator", "NAME", "Physics", "leapfrog (default), yoshida4, hermite, radau or wh",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_integrator, ParseName<v1::Integrator>(t));
     }},
    {"force", "NAME", "Physics", "auto (default), direct or tree",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_force_method,
                  ParseName<v1::ForceMethod>(t));
     }},
    {"accuracy", "A", "Physics",
     "The tree's relative force error, for 99% of bodies (default 2e-3)",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_accuracy, Positive(t));
     }},
    {"precision", "NAME", "Physics", "mixed or double (default: double with radau and wh)",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_precision, ParseName<v1::Precision>(t));
     }},
    {"frames", "K", "Physics", "Frames to add, evenly spaced up to the end (default 1)",
     [](Text t, Spec& s) {
       return Set(s.mutable_output(), &v1::Output::set_frames, ParseWhole(t, 1, INT64_MAX));
     }},
    {"units", "NAME", "Physics",
     "nbody, si, au/yr/Msun, au/day/Msun, pc/Myr/Msun, pc/km/s/Msun or gadget",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_units, ParseUnits(t));
     },
     Parameter::kList},
    {"potential", "KIND[:K=V,..]", "Physics",
     "Add point-mass, plummer, hernquist, nfw or miyamoto-nagai, as nfw:mass=5,a=2; or milky-way. "
     "May be repeated",
     [](Text t, Spec& s) { return AddPotentials(t, *s.mutable_physics()); }, Parameter::kRepeated},
    {"structure", "", "Physics",
     "Measure Lagrangian radii, virial ratio and bound mass in each frame",
     [](Text, Spec& s) { return Set(s.mutable_output(), &v1::Output::set_structure, On()); }},

    {"post-newtonian", "", "With radau or wh",
     "Add the first relativistic term of the heaviest body",
     [](Text, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_post_newtonian, On());
     }},
    {"speed-of-light", "C", "With radau or wh", "For that term (default: that of the units)",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_speed_of_light, Positive(t));
     }},
    {"collisions", "NAME", "With radau or wh",
     "merge or halt, when bodies touch; needs a radius column",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_collisions, ParseName<v1::Collisions>(t));
     }},
    {"encounter-distance", "D", "With radau or wh",
     "Log approaches within D; in an ensemble, stop there",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_encounter_distance, NotNegative(t));
     }},
    {"escape-distance", "D", "With radau or wh",
     "Log bodies that get this far; in an ensemble, stop there",
     [](Text t, Spec& s) {
       return Set(s.mutable_physics(), &v1::Physics::set_escape_distance, NotNegative(t));
     }},

    {"megno", "", "Ensemble", "Measure the chaos indicator MEGNO of each system",
     [](Text, Spec& s) { return Set(s.mutable_ensemble(), &v1::Ensemble::set_megno, On()); }},
    {"max-steps", "K", "Ensemble", "Give up a system after K steps (default 1e8)",
     [](Text t, Spec& s) {
       return Set(s.mutable_ensemble(), &v1::Ensemble::set_max_steps, ParseWhole(t, 1, INT64_MAX));
     }},

    {"devices", "K", "Scheduling", "Split the job over K devices (default 1)",
     [](Text t, Spec& s) {
       return Set(s.mutable_scheduling(), &v1::Scheduling::set_device_count,
                  ParseWhole(t, 1, INT32_MAX));
     }},
    {"device-kind", "KIND", "Scheduling", "gpu or cpu (default: a GPU if there is one)",
     [](Text t, Spec& s) {
       return Set(s.mutable_scheduling(), &v1::Scheduling::set_device_kind,
                  ParseName<v1::DeviceKind>(t));
     }},
    {"shares", "W,W", "Scheduling", "Fixed shares of the work, fastest device first", SetShares,
     Parameter::kList},
    {"priority", "P", "Scheduling", "-100 to 100; higher runs sooner (default 0)",
     [](Text t, Spec& s) {
       return Set(s.mutable_scheduling(), &v1::Scheduling::set_priority, ParseWhole(t, -100, 100));
     },
     Parameter::kScheduling},
    {"wall-limit", "TIME", "Scheduling",
     "Pause after running this long, as 90 or 2h; 0 for no limit",
     [](Text t, Spec& s) {
       return Set(s.mutable_scheduling(), &v1::Scheduling::set_wall_limit_seconds, ParseSeconds(t));
     },
     Parameter::kScheduling},
    {"output-limit", "SIZE", "Scheduling",
     "Pause before the frames pass this, as 2GiB; 0 for the server's limit",
     [](Text t, Spec& s) {
       return Set(s.mutable_output(), &v1::Output::set_limit_bytes, ParseBytes(t));
     },
     Parameter::kScheduling},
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
