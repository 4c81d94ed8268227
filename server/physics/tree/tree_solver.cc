#include "server/physics/tree/tree_solver.h"

#include <algorithm>
#include <cmath>

namespace orrery::physics {
namespace {

using opencl::Grid;

// A part of this many bodies keeps a large GPU busy, so more would only cost memory.
constexpr int64_t kMaxPartBodies = 1 << 24;
constexpr int64_t kMostEntries = 1 << 30;
// An entry of a list takes about as long as this many direct interactions.
constexpr double kEntryWork = 250;
// See near.cl.
constexpr double kSubtotalTolerance = 1e-4;

int64_t RoundUp(int64_t count) { return (count + kMarkTile - 1) / kMarkTile * kMarkTile; }

// Where the bodies or the nodes take more memory, the lists give way.
int64_t PartRoom(const State& state, const TreeTuning& tuning) {
  const int parts = tuning.precision == Precision::kDouble    ? 8
                    : tuning.order > 6 || state.own_softening ? 2
                                                              : 1;
  return RoundUp(std::min<int64_t>(kMaxPartBodies, (state.count - 1) / parts + 1));
}

// The sorted bodies are served in parts, each by one pass down the tree. A part is as large as the
// lists' room and the throttle's budget allow; how they are cut changes no bit.
class TreeSolver : public DivisibleSolver {
 public:
  TreeSolver(State& state, const TreeTuning& tuning, std::unique_ptr<Tree> tree)
      : state_(state),
        queues_(state.device.queues()),
        tuning_(tuning),
        tree_(std::move(tree)),
        part_room_(PartRoom(state, tuning)),
        entries_a_body_(TreeWork(tuning, kMaxPartBodies) / kMaxPartBodies / kEntryWork / 2) {}

  absl::Status Prepare() {
    opencl::ProgramCache& programs = state_.device.programs();
    opencl::ProgramKey walk = tree_->Program("tree/walk.cl");
    walk.defines.insert_or_assign("WIDTH", 1);
    walk.defines.insert({"ORDER", tuning_.order});
    ASSIGN_OR_RETURN(walk_, programs.AcquireKernel(walk, "walk"));
    ASSIGN_OR_RETURN(far_, programs.AcquireKernel(tree_->ExpansionProgram("tree/far.cl"), "far"));
    for (const bool with_potential : {false, true}) {
      opencl::ProgramKey near = tree_->Program("tree/near.cl");
      near.defines.insert({{"POTENTIAL", with_potential},
                           {"SUBTOTALS", tuning_.tolerance < kSubtotalTolerance},
                           {"TARGETS", tuning_.lanes ? 4 : kLeafBodies / near.defines["WIDTH"]}});
      ASSIGN_OR_RETURN(near_[with_potential], programs.AcquireKernel(near, "near"));
    }
    const opencl::ProgramKey describe = tree_->DescribeProgram();
    ASSIGN_OR_RETURN(inherit_locals_, programs.AcquireKernel(describe, "inherit_locals"));
    ASSIGN_OR_RETURN(move_field_, programs.AcquireKernel(describe, "move_field"));

    opencl::BufferPool& pool = state_.device.pool();
    ASSIGN_OR_RETURN(pulls_, pool.Acquire(part_room_ * 4 * tree_->sizes().real));
    ASSIGN_OR_RETURN(used_, pool.Acquire(sizeof(cl_uint4)));
    // At the default accuracy, usual systems have up to 15 entries a body.
    const int entries_a_body = tuning_.order > 5 ? 14 : 16;
    return MakeRoom(std::max<int64_t>(tuning_.least_entries, entries_a_body * part_room_));
  }

  bool keeps_momentum() const override { return false; }

  absl::Status Accumulate(const Evaluation& evaluation, double begin, double end) override {
    ASSIGN_OR_RETURN(outcome_, tree_->Build(evaluation.least_level > 0));
    if (outcome_ != Tree::Outcome::kBuilt) return absl::OkStatus();
    const int start = Cut(begin);
    const int last = Cut(end);
    for (int first = start, most = last; first < last;) {
      const int size = std::min(most, PartSize(last - first));
      ASSIGN_OR_RETURN(const int64_t used, Pass(evaluation, first, first + size));
      const double density = static_cast<double>(used) / size;
      if (used > capacity_) {
        entries_a_body_ = 1.25 * density;
        most = std::max(1, (size - 1) / kMarkTile) * kMarkTile;
        if (size <= kMarkTile) RETURN_IF_ERROR(MakeRoom(2 * used));
      } else {
        const double memory = evaluation.least_level > 0 ? 1 : 0.9;
        entries_a_body_ = std::max(density, memory * entries_a_body_);
        first += size;
        most = last;
        state_.evaluated = static_cast<double>(first - start) / (last - start);
      }
      RETURN_IF_ERROR(state_.throttle.Launched(kEntryWork * std::min(used, capacity_)));
    }
    return absl::OkStatus();
  }

  double Snap(double place) const override {
    return Cut(place) / static_cast<double>(state_.count);
  }

  int FirstBody(double /*begin*/) const override { return 0; }

  absl::Status TakeSums(double begin, double end, std::span<std::byte> sums) override {
    return InRuns(begin, end, [&](int first, int count, size_t at) {
      RETURN_IF_ERROR(MoveField(first, count, false));
      return state_.device.transfer().Download(entries_, sums.subspan(at, count * sizeof(Field)));
    });
  }

  absl::Status AddSums(double begin, double end, std::span<const std::byte> sums) override {
    return InRuns(begin, end, [&](int first, int count, size_t at) {
      RETURN_IF_ERROR(
          state_.device.transfer().Upload(sums.subspan(at, count * sizeof(Field)), entries_));
      return MoveField(first, count, true);
    });
  }

  absl::Status Finish(const Evaluation& /*evaluation*/) override {
    if (outcome_ != Tree::Outcome::kTooWide) return absl::OkStatus();
    return absl::OutOfRangeError(
        "some body lies over 1e17 times as far out as most do, which is more than the tree can "
        "hold; remove it, or use --force direct. If it was thrown there, set a smaller --dt");
  }

 private:
  int Cut(double place) const {
    if (place >= 1) return state_.count;
    return std::min<int64_t>(state_.count,
                             std::llround(place * state_.count / kMarkTile) * kMarkTile);
  }

  // Of the next of equal parts.
  int PartSize(int rest) const {
    const double entries = std::min(0.97 * capacity_, state_.throttle.budget() / kEntryWork);
    const double most = std::clamp<double>(entries / entries_a_body_, kMarkTile, part_room_);
    return std::min<int64_t>(rest, RoundUp(std::ceil(rest / std::ceil(rest / most))));
  }

  absl::Status MakeRoom(int64_t entries) {
    const int64_t most = std::min<int64_t>(kMostEntries, queues_.info().max_buffer_bytes / 8);
    if (capacity_ >= most) {
      return absl::ResourceExhaustedError(
          "the tree's lists do not fit in the device's memory; ask for a larger --accuracy, or use "
          "--force direct");
    }
    capacity_ = std::min(entries, most);
    entries_ = {};
    ASSIGN_OR_RETURN(entries_, state_.device.pool().Acquire(capacity_ * sizeof(cl_int)));
    return absl::OkStatus();
  }

  // Returns how many entries the lists asked for. If those did not fit, the field is wrong.
  absl::StatusOr<int64_t> Pass(const Evaluation& evaluation, int begin, int end) {
    const std::vector<NodeRange>& levels = tree_->levels();
    int top = 0;
    while (top + 1 < std::ssize(levels) && levels[top].count > tuning_.top_nodes) ++top;
    const Scope scope = {begin,
                         end,
                         evaluation.least_level,
                         levels[0].count,
                         levels[top].first,
                         levels[top].count,
                         tree_->root()};
    ASSIGN_OR_RETURN(const std::vector<NodeRange> ranges, tree_->NodesOver(begin, end));
    // The first arguments are PASS_PARAMETERS.
    const auto launch = [&](opencl::Kernel& kernel, NodeRange nodes, const auto&... rest) {
      return queues_.Launch(kernel, {nodes.count, tuning_.lanes ? 32 : 1}, nodes.first, scope,
                            tree_->units(), tree_->points(), tree_->receivers(), tree_->sources(),
                            tree_->lists(), *entries_, rest...);
    };
    const auto tolerance = static_cast<float>(tuning_.tolerance);

    RETURN_IF_ERROR(queues_.Clear(*used_, 0, sizeof(cl_uint4)));
    opencl::Transfer::Reading reading;
    for (int level = top; level >= 0; --level) {
      const NodeRange nodes = ranges[level];
      RETURN_IF_ERROR(
          launch(walk_, nodes, tree_->locals(), tolerance, cl_ulong(capacity_), *used_));
      tree_->EndPhase("walk");
      if (level == 0) {
        // The count travels while the leaves' sums run.
        ASSIGN_OR_RETURN(reading,
                         state_.device.transfer().BeginDownload({{used_, sizeof(int64_t)}}));
      }
      RETURN_IF_ERROR(launch(far_, nodes, tree_->multipoles(), tree_->locals(), *pulls_));
      if (level > 0 && level < top) {
        RETURN_IF_ERROR(queues_.Launch(inherit_locals_, Grid::Over(nodes.count), nodes.first,
                                       nodes.count, scope, tree_->receivers(), tree_->locals()));
      }
      tree_->EndPhase("far");
    }
    RETURN_IF_ERROR(launch(near_[evaluation.with_potential], ranges[0], *pulls_, tree_->order(),
                           tolerance, *state_.field));
    RETURN_IF_ERROR(queues_.Mark().status());
    tree_->EndPhase("near");
    int64_t used = 0;
    const auto receive = [&] { return state_.device.transfer().EndDownload(reading, {&used}); };
    // A walk for some of the bodies is shorter than any part of a whole one.
    RETURN_IF_ERROR(evaluation.least_level > 0 ? receive() : walk_nap_.Before(queues_, receive));
    return used;
  }

  // Cuts the sorted bodies into runs whose fields fit in the lists' buffer.
  template <typename Visit>
  absl::Status InRuns(double begin, double end, Visit visit) {
    if (outcome_ != Tree::Outcome::kBuilt) return absl::OkStatus();
    const int64_t most = capacity_ * sizeof(cl_int) / sizeof(Field);
    for (int64_t first = Cut(begin); first < Cut(end); first += most) {
      RETURN_IF_ERROR(
          visit(first, std::min(most, Cut(end) - first), (first - Cut(begin)) * sizeof(Field)));
    }
    return absl::OkStatus();
  }

  absl::Status MoveField(int first, int count, bool to_field) {
    return queues_.Launch(move_field_, Grid::Over(count), tree_->order(), first, count,
                          int{to_field}, *state_.field, *entries_);
  }

  State& state_;
  opencl::Queues& queues_;
  const TreeTuning tuning_;
  const std::unique_ptr<Tree> tree_;
  const int64_t part_room_;  // In bodies.
  double entries_a_body_;    // As lately seen.
  int64_t capacity_ = 0;     // In entries.
  Tree::Outcome outcome_ = Tree::Outcome::kBuilt;
  opencl::Kernel walk_, far_, inherit_locals_, move_field_;
  std::array<opencl::Kernel, 2> near_;  // Without and with the potential.
  opencl::Buffer entries_, used_, pulls_;
  opencl::Nap walk_nap_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DivisibleSolver>> MakeTreeSolver(State& state,
                                                                const TreeTuning& tuning,
                                                                PhaseHook hook) {
  ASSIGN_OR_RETURN(std::unique_ptr<Tree> tree, Tree::Create(state, tuning, std::move(hook)));
  auto solver = std::make_unique<TreeSolver>(state, tuning, std::move(tree));
  RETURN_IF_ERROR(solver->Prepare());
  return solver;
}

}  // namespace orrery::physics
