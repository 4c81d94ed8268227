// From the accuracy that a job asks for to the shape of its multipole method. Pure policy.
#ifndef ORRERY_SERVER_PHYSICS_TREE_TREE_TUNING_H_
#define ORRERY_SERVER_PHYSICS_TREE_TREE_TUNING_H_

#include <cstdint>
#include <optional>

#include "server/physics/force_error.h"
#include "server/physics/force_solver.h"

namespace orrery::physics {

// It decides the results, so a job keeps its tuning.
struct TreeTuning {
  bool lanes = false;  // Work-groups of 32, for GPUs, rather than explicit vectors.
  Precision precision = Precision::kMixed;
  int order = 0;                // Of the expansions; from 3 to 8.
  double tolerance = 0;         // See kernels/tree/opening.cl.
  int top_nodes = 1024;         // Passes start at the lowest level with no more nodes than this.
  int least_entries = 1 << 20;  // The lists get room for this many, at least. It changes no bit.

  bool operator==(const TreeTuning&) const = default;
};

// `accuracy` is the 99th percentile of the relative force error.
TreeTuning DefaultTreeTuning(bool cpu, Precision precision, double accuracy);

// A tuning to try next, after `tries` others. None if the `measured` error is safely within the
// accuracy, or if nothing is left to try.
std::optional<TreeTuning> Tightened(TreeTuning tuning, double accuracy, const ForceError& measured,
                                    int tries);

// How many direct interactions take as long as one evaluation, roughly.
double TreeWork(const TreeTuning& tuning, int64_t count);

// Whether an evaluation is likely to take less time than the direct sum.
bool TreeIsFaster(const TreeTuning& tuning, int64_t count);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TREE_TREE_TUNING_H_
