// The tree of a State's bodies, built on the device.
#ifndef ORRERY_SERVER_PHYSICS_TREE_TREE_H_
#define ORRERY_SERVER_PHYSICS_TREE_TREE_H_

#include <functional>
#include <memory>
#include <vector>

#include "server/opencl/nap.h"
#include "server/physics/state.h"
#include "server/physics/tree/layout.h"
#include "server/physics/tree/sorter.h"
#include "server/physics/tree/tree_tuning.h"

namespace orrery::physics {

// Told the name of each phase once it is enqueued; for profiles. It may be empty.
using PhaseHook = std::function<void(const char* phase)>;

struct NodeRange {
  int first = 0;
  int count = 0;
};

// Every node of a level has its children side by side in the level below, so the depth is at most
// nine however the bodies lie. The tree depends on the positions alone, and its order and levels
// are the same on every device.
//
// For one thread. It keeps a reference to the State.
class Tree {
 public:
  static absl::StatusOr<std::unique_ptr<Tree>> Create(State& state, const TreeTuning& tuning,
                                                      PhaseHook hook);

  enum class Outcome {
    kBuilt,
    kFaulted,  // The State has a fault already.
    kTooWide,  // Squares of distances would overflow a float.
  };
  // The rest is valid after kBuilt. Nodes get step levels if `stepped`.
  absl::StatusOr<Outcome> Build(bool stepped);

  // From the leaves up, without the root, which is the node after the last.
  const std::vector<NodeRange>& levels() const { return levels_; }
  int root() const { return levels_.back().first + levels_.back().count; }

  // By level, a range that holds all nodes with any of the sorted bodies from `begin` to `end`.
  // Those are multiples of kMarkTile, or the count.
  absl::StatusOr<std::vector<NodeRange>> NodesOver(int begin, int end);

  // A program of kernels/tree, for this tree's precision and softening; and for its order too.
  opencl::ProgramKey Program(const char* file) const;
  opencl::ProgramKey ExpansionProgram(const char* file) const;
  opencl::ProgramKey DescribeProgram() const;
  const TreeSizes& sizes() const { return sizes_; }
  KernelUnits units() const { return UnitsAt(0, state_.scales, state_.gravity); }
  void EndPhase(const char* phase) const;

  const cl::Buffer& order() const { return *sorter_.values(); }  // Each sorted body's number.
  const cl::Buffer& points() const { return *points_; }
  const cl::Buffer& receivers() const { return *receivers_; }
  const cl::Buffer& sources() const { return *sources_; }
  const cl::Buffer& multipoles() const { return *multipoles_; }
  // Room for the solver's passes.
  const cl::Buffer& lists() const { return *lists_; }
  const cl::Buffer& locals() const { return *locals_; }

 private:
  Tree(State& state, const TreeTuning& tuning, PhaseHook hook, Sorter sorter);

  absl::Status Prepare();
  absl::StatusOr<Outcome> Order();
  absl::Status SortRound(int round, float whole_extent);
  absl::Status MeasureRuns(int round);
  absl::Status MakeRoom();
  absl::Status Describe(bool stepped);

  State& state_;
  opencl::Queues& queues_;
  const TreeTuning tuning_;
  const TreeSizes sizes_;
  const PhaseHook hook_;
  const int tiles_;
  Sorter sorter_;
  std::vector<NodeRange> levels_;

  opencl::Kernel measure_runs_, make_keys_, mark_nodes_, count_nodes_, outline_nodes_, pick_ranks_;
  opencl::Kernel gather_points_, describe_leaves_, describe_parents_;
  opencl::Buffer points_;  // Until the order is settled, it holds the runs.
  opencl::Buffer extents_, marks_, ranks_, status_, picked_;
  opencl::Nap extent_nap_, sort_nap_;
  // These only grow.
  int64_t node_room_ = 0;
  int64_t parent_room_ = 0;
  opencl::Buffer outlines_, receivers_, sources_, multipoles_, lists_, locals_;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TREE_TREE_H_
