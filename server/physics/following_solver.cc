#include "server/physics/following_solver.h"

#include <algorithm>

#include "server/physics/percentile.h"

namespace orrery::physics {
namespace {

class FollowingSolver : public ForceSolver {
 public:
  FollowingSolver(State& state, std::unique_ptr<ForceSolver> solver)
      : state_(state), solver_(std::move(solver)) {}

  absl::Status Evaluate(const Evaluation& evaluation) override {
    constexpr int kLeaders = 255;
    if (evaluation.few_active) return solver_->Evaluate(evaluation);  // Those need no centre.
    std::vector<Vector> leaders(std::min(state_.count, kLeaders));
    RETURN_IF_ERROR(
        state_.device.transfer().Download(state_.position, opencl::WritableBytes(leaders)));
    Evaluation centred = evaluation;
    Vector& centre = centred.centre.emplace();
    for (int axis = 0; axis < 3; ++axis) {
      centre[axis] =
          SampleMedian(leaders, [&](const Vector& x) { return IsFinite(x) ? x[axis] : 0; });
    }
    return solver_->Evaluate(centred);
  }

  bool keeps_momentum() const override { return solver_->keeps_momentum(); }

 private:
  State& state_;
  const std::unique_ptr<ForceSolver> solver_;
};

}  // namespace

std::unique_ptr<ForceSolver> MakeFollowingSolver(State& state,
                                                 std::unique_ptr<ForceSolver> solver) {
  return std::make_unique<FollowingSolver>(state, std::move(solver));
}

}  // namespace orrery::physics
