#include "server/physics/tree/tree.h"

#include <algorithm>
#include <bit>
#include <cstddef>

namespace orrery::physics {
namespace {

using opencl::Grid;

// Each round resolves 2^12 times finer. Bodies that still share a key are split by their number.
constexpr int kMaxRounds = 10;
constexpr int kLaterAxisBits = 13;
constexpr int kMeasuredBodies = 16;
constexpr float kMaxExtent = 0x1p60F;
// Describing a body's nodes takes about as long as this many direct interactions.
constexpr double kDescribeWork = 400;

int LevelCount(int count) {
  int levels = 1;
  while (levels < kMaxLevels && kLeafBodies << 3 * levels < count) ++levels;
  return levels;
}

// Enough to split the bodies of a smooth system, and as many more as the sort's passes have room
// for. `extent` is in our units, in which half the bodies lie within a few lengths.
int FirstAxisBits(float extent, int count, int other_bits) {
  const int wanted = std::ilogb(std::max(extent, 1.0F)) + std::bit_width<unsigned>(count) / 3;
  const int passes = std::clamp((3 * wanted + other_bits + 7) / 8, 4, 8);
  return (8 * passes - other_bits) / 3;
}

size_t ExtentBytes(int count) { return (count / kLeafBodies / 4 + 1) * sizeof(cl_uint4); }

}  // namespace

Tree::Tree(State& state, const TreeTuning& tuning, PhaseHook hook, Sorter sorter)
    : state_(state),
      queues_(state.device.queues()),
      tuning_(tuning),
      sizes_(tuning.precision, tuning.order),
      hook_(std::move(hook)),
      tiles_((state.count - 1) / kMarkTile + 1),
      sorter_(std::move(sorter)),
      levels_(LevelCount(state.count)) {}

absl::StatusOr<std::unique_ptr<Tree>> Tree::Create(State& state, const TreeTuning& tuning,
                                                   PhaseHook hook) {
  ASSIGN_OR_RETURN(Sorter sorter, Sorter::Create(state.device, state.count, tuning.lanes));
  std::unique_ptr<Tree> tree(new Tree(state, tuning, std::move(hook), std::move(sorter)));
  RETURN_IF_ERROR(tree->Prepare());
  return tree;
}

opencl::ProgramKey Tree::Program(const char* file) const {
  const int width =
      tuning_.lanes ? 1 : std::max<int>(1, queues_.info().float_width * 4 / sizes_.real);
  return WithSoftening({.file = file,
                        .defines = {{"REAL_BITS", 8 * sizes_.real},
                                    {"WIDTH", width},
                                    {"LANES", tuning_.lanes ? 32 : 1},
                                    {"LEAF", kLeafBodies}}},
                       state_);
}

absl::Status Tree::Prepare() {
  opencl::ProgramCache& programs = state_.device.programs();
  const opencl::ProgramKey order = {
      "tree/order.cl",
      {{"REAL_BITS", 32}, {"WIDTH", 1}, {"LEAF", kLeafBodies}, {"MEASURED", kMeasuredBodies}}};
  ASSIGN_OR_RETURN(measure_runs_, programs.AcquireKernel(order, "measure_runs"));
  ASSIGN_OR_RETURN(make_keys_, programs.AcquireKernel(order, "make_keys"));
  ASSIGN_OR_RETURN(mark_nodes_, programs.AcquireKernel(order, "mark_nodes"));
  const opencl::ProgramKey levels = {"tree/levels.cl",
                                     {{"REAL_BITS", 32}, {"WIDTH", 1}, {"MARK_TILE", kMarkTile}}};
  ASSIGN_OR_RETURN(count_nodes_, programs.AcquireKernel(levels, "count_nodes"));
  ASSIGN_OR_RETURN(outline_nodes_, programs.AcquireKernel(levels, "outline_nodes"));
  ASSIGN_OR_RETURN(pick_ranks_, programs.AcquireKernel(levels, "pick_ranks"));
  const opencl::ProgramKey describe = DescribeProgram();
  ASSIGN_OR_RETURN(gather_points_, programs.AcquireKernel(describe, "gather_points"));
  ASSIGN_OR_RETURN(describe_leaves_, programs.AcquireKernel(describe, "describe_leaves"));
  ASSIGN_OR_RETURN(describe_parents_, programs.AcquireKernel(describe, "describe_parents"));

  opencl::BufferPool& pool = state_.device.pool();
  ASSIGN_OR_RETURN(points_, pool.Acquire(sizes_.point * state_.count));
  ASSIGN_OR_RETURN(extents_, pool.Acquire(ExtentBytes(state_.count)));
  ASSIGN_OR_RETURN(marks_, pool.Acquire(int64_t{kMarkTile} * tiles_));
  ASSIGN_OR_RETURN(ranks_, pool.Acquire(sizeof(cl_uint) * levels_.size() * tiles_));
  ASSIGN_OR_RETURN(status_, pool.AcquireZeros(sizeof(OrderStatus)));
  ASSIGN_OR_RETURN(picked_, pool.Acquire(kMaxLevels * sizeof(NodeRange)));
  return absl::OkStatus();
}

opencl::ProgramKey Tree::ExpansionProgram(const char* file) const {
  opencl::ProgramKey key = Program(file);
  key.defines["ORDER"] = tuning_.order;
  key.preamble = TermLists(tuning_.order);
  return key;
}

opencl::ProgramKey Tree::DescribeProgram() const {
  opencl::ProgramKey key = ExpansionProgram("tree/describe.cl");
  key.defines["WIDTH"] = key.defines["LANES"] = 1;
  return key;
}

void Tree::EndPhase(const char* phase) const {
  if (hook_) hook_(phase);
}

absl::StatusOr<Tree::Outcome> Tree::Build(bool stepped) {
  ASSIGN_OR_RETURN(const Outcome outcome, Order());
  if (outcome != Outcome::kBuilt) return outcome;
  RETURN_IF_ERROR(MakeRoom());
  RETURN_IF_ERROR(Describe(stepped));
  return outcome;
}

absl::StatusOr<Tree::Outcome> Tree::Order() {
  const int level_count = static_cast<int>(levels_.size());
  OrderStatus status = {.another_round = 1};
  RETURN_IF_ERROR(MeasureRuns(0));
  std::array<float, 2> extent = {};  // Copies are in whole words.
  int64_t fault = 0;
  opencl::Transfer& transfer = state_.device.transfer();
  RETURN_IF_ERROR(extent_nap_.Before(queues_, [&] {
    return transfer.Download({{extents_, sizeof extent}, {state_.fault, sizeof fault}},
                             {&extent, &fault});
  }));
  EndPhase("build");
  if (fault != 0) return Outcome::kFaulted;
  if (!(extent[0] < kMaxExtent)) return Outcome::kTooWide;
  for (int round = 0; status.another_round != 0 && round < kMaxRounds; ++round) {
    RETURN_IF_ERROR(queues_.Clear(*status_, offsetof(OrderStatus, another_round), 16));
    RETURN_IF_ERROR(SortRound(round, extent[0]));
    RETURN_IF_ERROR(queues_.Launch(mark_nodes_, Grid::Over(int64_t{kMarkTile} * tiles_),
                                   *sorter_.keys(), state_.count, round, *points_, *marks_));
    RETURN_IF_ERROR(MeasureRuns(round + 1));
    RETURN_IF_ERROR(
        queues_.Launch(count_nodes_, Grid::Over(tiles_, level_count), *marks_, tiles_, *ranks_));
    RETURN_IF_ERROR(sorter_.ScanRows(ranks_, level_count, tiles_, status_));
    RETURN_IF_ERROR(sort_nap_.Before(queues_, [&] {
      return transfer.Download({{status_, sizeof status}}, {&status});
    }));
    EndPhase("build");
  }
  for (int level = 0, first = 0; level < level_count; first += status.nodes[level++]) {
    if (status.nodes[level] < 1 || status.nodes[level] > state_.count) {
      return absl::InternalError("the device returned garbage: the tree has an impossible size");
    }
    levels_[level] = {first, status.nodes[level]};
  }
  return Outcome::kBuilt;
}

absl::Status Tree::MeasureRuns(int round) {
  RETURN_IF_ERROR(queues_.Clear(*extents_, 0, ExtentBytes(round == 0 ? 0 : state_.count)));
  return queues_.Launch(measure_runs_, Grid::Over((state_.count - 1) / kMeasuredBodies + 1),
                        *state_.position, state_.count, units().per_length, round, order(),
                        *points_, *extents_, *status_);
}

absl::Status Tree::SortRound(int round, float whole_extent) {
  const std::vector<double>& classes = state_.softening_classes;
  cl_double8 limits = {};
  std::ranges::copy(classes, limits.s);
  const int high_bits = std::bit_width(round == 0 ? std::max<size_t>(1, classes.size()) - 1
                                                  : state_.count / kLeafBodies * 2 + 1);
  const int axis_bits = round == 0 ? FirstAxisBits(whole_extent, state_.count, high_bits)
                                   : std::min(kLaterAxisBits, (64 - high_bits) / 3);
  RETURN_IF_ERROR(queues_.Launch(make_keys_, Grid::Over(state_.count), *state_.position,
                                 state_.count, units().per_length, round, order(), *points_,
                                 *extents_, *state_.mass, static_cast<int>(classes.size()), limits,
                                 axis_bits, *sorter_.keys()));
  RETURN_IF_ERROR(sorter_.Sort(3 * axis_bits + high_bits, state_.throttle));
  EndPhase("sort");
  return absl::OkStatus();
}

absl::Status Tree::MakeRoom() {
  opencl::BufferPool& pool = state_.device.pool();
  // Some to spare, as the counts drift; in whole blocks of eight.
  const auto generous = [](int64_t count) { return (count + count / 16 + 64) / 8 * 8; };
  const int64_t nodes = root() + 1;
  if (nodes > node_room_) {
    node_room_ = generous(nodes);
    for (const auto& [buffer, bytes] : {std::pair(&outlines_, sizes_.outline),
                                        {&receivers_, sizes_.receiver},
                                        {&sources_, sizes_.source},
                                        {&multipoles_, sizes_.multipoles},
                                        {&lists_, sizes_.lists}}) {
      *buffer = {};
      ASSIGN_OR_RETURN(*buffer, pool.Acquire(node_room_ * bytes));
    }
  }
  if (const int64_t parents = nodes - levels_[0].count; parents > parent_room_) {
    parent_room_ = generous(parents);
    locals_ = {};
    ASSIGN_OR_RETURN(locals_, pool.Acquire(parent_room_ * sizes_.locals));
  }
  return absl::OkStatus();
}

absl::Status Tree::Describe(bool stepped) {
  const int count = state_.count;
  RETURN_IF_ERROR(queues_.Launch(outline_nodes_, Grid::Over(tiles_, std::ssize(levels_)), *marks_,
                                 tiles_, *ranks_, *status_, *outlines_));
  RETURN_IF_ERROR(queues_.Launch(gather_points_, Grid::Over(count), *state_.position, *state_.mass,
                                 count, units(), order(), *points_));
  EndPhase("build");
  // The first arguments are DESCRIBE_PARAMETERS.
  const auto describe = [&](opencl::Kernel& kernel, NodeRange nodes, const auto&... rest) {
    return queues_.Launch(kernel, Grid::Over(nodes.count), nodes.first, nodes.count, count,
                          *outlines_, *receivers_, *sources_, *multipoles_, rest...);
  };
  RETURN_IF_ERROR(describe(describe_leaves_, levels_[0], *points_, order(),
                           stepped ? *state_.step_level : *marks_, int{stepped}));
  for (size_t level = 1; level < levels_.size(); ++level) {
    RETURN_IF_ERROR(describe(describe_parents_, levels_[level]));
  }
  RETURN_IF_ERROR(describe(describe_parents_, {root(), 1}));
  EndPhase("multipoles");
  return state_.throttle.Launched(kDescribeWork * count);
}

absl::StatusOr<std::vector<NodeRange>> Tree::NodesOver(int begin, int end) {
  if (begin == 0 && end == state_.count) return levels_;
  std::vector<NodeRange> ranges(levels_.size());
  RETURN_IF_ERROR(queues_.Launch(pick_ranks_, {std::ssize(levels_)}, *ranks_, tiles_, *status_,
                                 begin / kMarkTile, (end - 1) / kMarkTile + 1, *picked_));
  RETURN_IF_ERROR(state_.device.transfer().Download(picked_, opencl::WritableBytes(ranges)));
  for (size_t level = 0; level < ranges.size(); ++level)
    ranges[level].first += levels_[level].first;
  return ranges;
}

}  // namespace orrery::physics
