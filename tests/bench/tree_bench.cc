// Times whole tree evaluations on the first device, and holds them to a direct sum. Each line of
// the input is a case, such as "system=cube n=8388608 accuracy=2e-3", and gets a line of JSON.
//
// Other keys: softening, spline=1, double=1, samples, repeats, fit=1 (which tightens the tuning as
// a job does), lanes, order, tolerance and top_nodes (which override it), and peer: `PEER BODIES
// SOFTENING ACCELERATIONS` reads rows of x, y, z and mass in float64, writes float32 accelerations,
// and prints its seconds.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/opencl/nap.h"
#include "server/physics/force_error.h"
#include "server/physics/tree/tree_solver.h"
#include "tests/systems.h"

namespace orrery::physics {
namespace {

using Figures = std::map<std::string, double>;

struct Case {
  std::map<std::string, std::string> text;

  double Number(const std::string& key, double otherwise) {
    double number = 0;
    return absl::SimpleAtod(text[key], &number) ? number : otherwise;
  }
};

double Milliseconds() {
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

void NoteError(const std::string& prefix, std::span<const SampledField> fields, Figures& figures) {
  const ForceError error = SummariseError(fields);
  figures[prefix + "median"] = error.median;
  figures[prefix + "p99"] = error.percentile_99;
  figures[prefix + "worst"] = error.worst;
  double misses = 0;
  double forces = 0;
  for (const auto& [exact, computed] : fields) {
    misses += std::pow(Length(computed.acceleration - exact.acceleration), 2);
    forces += std::pow(Length(exact.acceleration), 2);
  }
  figures[prefix + "l2"] = std::sqrt(misses / forces);
}

absl::Status RunPeer(Case& asked, const Bodies& bodies, const std::vector<int>& sample,
                     std::vector<SampledField> fields, Figures& figures) {
  const std::string in = std::filesystem::temp_directory_path() / "tree_bench_bodies";
  const std::string out = std::filesystem::temp_directory_path() / "tree_bench_accelerations";
  std::ofstream rows(in, std::ios::binary);
  for (size_t i = 0; i < bodies.mass.size(); ++i) {
    const Field row = {bodies.motion.position[i], bodies.mass[i]};
    rows.write(reinterpret_cast<const char*>(&row), sizeof row);
  }
  rows.close();
  const std::string command =
      absl::StrCat(asked.text["peer"], " ", in, " ", asked.Number("softening", 0), " ", out);
  FILE* pipe = popen(command.c_str(), "r");
  double seconds = 0;
  const bool timed = pipe != nullptr && fscanf(pipe, "%lf", &seconds) == 1;
  const bool ended = pipe != nullptr && pclose(pipe) == 0;
  std::ifstream accelerations(out, std::ios::binary);
  for (size_t k = 0; k < sample.size(); ++k) {
    std::array<float, 3> a = {};
    accelerations.seekg(sample[k] * sizeof a).read(reinterpret_cast<char*>(a.data()), sizeof a);
    fields[k].computed.acceleration = {a[0], a[1], a[2]};
  }
  std::filesystem::remove(in);
  std::filesystem::remove(out);
  if (!timed || !ended || !accelerations) return absl::UnknownError(command + " failed");
  figures["peer_ms"] = 1e3 * seconds;
  NoteError("peer_", fields, figures);
  return absl::OkStatus();
}

// Keeps the last case's bodies on the device, for the next one may use them too.
class Bench {
 public:
  explicit Bench(opencl::Device& device)
      : device_(device), throttle_(device.queues(), device.info().is_cpu ? 1e10 : 3e12, [] {
          return absl::OkStatus();
        }) {}

  absl::Status Run(Case& asked, Figures& figures) {
    RETURN_IF_ERROR(Load(asked));
    ASSIGN_OR_RETURN(const TreeTuning tuning, Tune(asked));
    figures["cpu"] = device_.info().is_cpu;
    figures["order"] = tuning.order;
    figures["tolerance"] = tuning.tolerance;
    std::optional<double> phase_start;
    Figures phases;
    const auto end_phase = [&](const char* phase) {
      if (!phase_start) return;
      device_.queues().Finish().IgnoreError();
      phases[absl::StrCat(phase, "_ms")] += Milliseconds() - *phase_start;
      phase_start = Milliseconds();
    };
    device_.pool().Trim();
    ASSIGN_OR_RETURN(const auto solver, MakeTreeSolver(*state_, tuning, end_phase));
    const auto time = [&]() -> absl::StatusOr<double> {
      const double start = Milliseconds();
      RETURN_IF_ERROR(solver->Evaluate({}));
      RETURN_IF_ERROR(device_.queues().Finish());
      return Milliseconds() - start;
    };

    for (int pass = 0; pass < 2; ++pass) {  // The first warms up.
      phases.clear();
      phase_start = Milliseconds();
      RETURN_IF_ERROR(time().status());
    }
    figures.insert(phases.begin(), phases.end());
    phase_start.reset();
    // Until the host naps in its waits, as it does in a job.
    for (int pass = 0; !device_.info().is_cpu && pass < opencl::Nap::kRemembered; ++pass) {
      RETURN_IF_ERROR(time().status());
    }
    std::vector<double> times(asked.Number("repeats", 5));
    for (double& each : times) {
      ASSIGN_OR_RETURN(each, time());
    }
    std::ranges::sort(times);
    if (!times.empty()) figures["ms"] = times[times.size() / 2];
    figures["bytes_a_body"] =
        static_cast<double>(device_.pool().statistics().bytes) / state_->count;

    const std::vector<int> sample = SampleBodies(state_->count, asked.Number("samples", 4096));
    ASSIGN_OR_RETURN(const std::vector<SampledField> fields, SampleField(*state_, sample));
    NoteError("", fields, figures);
    if (asked.text["peer"].empty()) return absl::OkStatus();
    return RunPeer(asked, bodies_, sample, fields, figures);
  }

 private:
  absl::StatusOr<TreeTuning> Tune(Case& asked) {
    const double accuracy = asked.Number("accuracy", 2e-3);
    TreeTuning tuning = DefaultTreeTuning(
        device_.info().is_cpu,
        asked.Number("double", 0) != 0 ? Precision::kDouble : Precision::kMixed, accuracy);
    tuning.lanes = asked.Number("lanes", tuning.lanes) != 0;
    tuning.order = asked.Number("order", tuning.order);
    tuning.tolerance = asked.Number("tolerance", tuning.tolerance);
    tuning.top_nodes = asked.Number("top_nodes", tuning.top_nodes);
    for (int tries = 0; asked.Number("fit", 0) != 0; ++tries) {
      ASSIGN_OR_RETURN(const auto solver, MakeTreeSolver(*state_, tuning));
      RETURN_IF_ERROR(solver->Evaluate({}));
      ASSIGN_OR_RETURN(const auto fields, SampleField(*state_, SampleBodies(state_->count)));
      const auto next = Tightened(tuning, accuracy, SummariseError(fields), tries);
      if (!next) break;
      tuning = *next;
    }
    return tuning;
  }

  absl::Status Load(Case& asked) {
    const std::string name = absl::StrCat(asked.text["system"], " ", asked.text["n"]);
    if (name != name_)
      bodies_ = SystemMaker().Make(asked.text["system"], asked.Number("n", 1 << 20));
    const Gravity gravity = {1, asked.Number("softening", 0), asked.Number("spline", 0) != 0};
    if (name == name_ && state_->gravity.softening == gravity.softening &&
        state_->gravity.spline == gravity.spline) {
      return absl::OkStatus();
    }
    name_ = name;
    state_.reset();
    ASSIGN_OR_RETURN(state_,
                     State::Create(device_, throttle_, bodies_.mass,
                                   MeasureScales(bodies_.view(), gravity.softening), gravity));
    return device_.transfer().Upload(opencl::Bytes(bodies_.motion.position), state_->position);
  }

  opencl::Device& device_;
  Throttle throttle_;
  std::string name_;
  Bodies bodies_;
  std::unique_ptr<State> state_;
};

absl::Status Measure() {
  const std::vector<opencl::DeviceInfo> devices = opencl::Discover().devices;
  if (devices.empty()) return absl::NotFoundError("there is no OpenCL device");
  std::cerr << "  on " << devices[0].name << ", driver " << devices[0].driver_version << "\n";
  ASSIGN_OR_RETURN(const auto device,
                   opencl::Device::Open(devices[0], opencl::DefaultCacheFolder()));
  Bench bench(*device);
  absl::Status all;
  for (std::string line; std::getline(std::cin, line);) {
    Case asked;
    for (const absl::string_view word : absl::StrSplit(line, ' ', absl::SkipEmpty())) {
      asked.text.insert(std::pair<std::string, std::string>(absl::StrSplit(word, '=')));
    }
    Figures figures;
    const absl::Status status = bench.Run(asked, figures);
    if (!status.ok()) std::cerr << line << ": " << status << "\n";
    all.Update(status);
    std::erase_if(figures, [](const auto& figure) { return !std::isfinite(figure.second); });
    std::cout << "{\"" << absl::StrJoin(figures, ", \"", absl::PairFormatter("\": ")) << "}"
              << std::endl;
  }
  return all;
}

}  // namespace
}  // namespace orrery::physics

int main() {
  const absl::Status status = orrery::physics::Measure();
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
