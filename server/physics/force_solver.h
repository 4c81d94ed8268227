// What a method of summing forces must offer.
#ifndef ORRERY_SERVER_PHYSICS_FORCE_SOLVER_H_
#define ORRERY_SERVER_PHYSICS_FORCE_SOLVER_H_

#include <cstddef>
#include <optional>
#include <span>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "server/physics/bodies.h"

namespace orrery::physics {

enum class Precision { kMixed, kDouble };

struct Evaluation {
  double time = 0;
  bool with_potential = false;  // The accelerations have the same bits either way.
  // With individual steps, only bodies of this step level or deeper need their field.
  int least_level = 0;
  bool few_active = false;       // Those are so few that summing for each alone is the quicker way.
  std::optional<Vector> centre;  // Of the system, if it has left the course of its Scales.
};

// Computes a State's field from its positions. The result depends on those and the time alone.
// Calls enqueue work and may pause in the State's throttle.
class ForceSolver {
 public:
  virtual ~ForceSolver() = default;
  virtual absl::Status Evaluate(const Evaluation& evaluation) = 0;
  // Whether every pull has its equal and opposite.
  virtual bool keeps_momentum() const { return true; }
};

// A solver whose work can be shared out among devices. The result does not depend on how it is cut.
class DivisibleSolver : public ForceSolver {
 public:
  absl::Status Evaluate(const Evaluation& evaluation) override {
    RETURN_IF_ERROR(Accumulate(evaluation, 0, 1));
    return Finish(evaluation);
  }

  // Adds the work from `begin` to `end`, of 0 to 1, to the partial sums. Ranges that meet leave out
  // nothing and repeat nothing, whatever their devices are.
  virtual absl::Status Accumulate(const Evaluation& evaluation, double begin, double end) = 0;

  // The nearest place at which the work can really be cut.
  virtual double Snap(double place) const = 0;

  // Work from `begin` on involves no body before this one.
  virtual int FirstBody(double begin) const = 0;

  // Moves the partial sums of that work to the host, leaving zeros.
  virtual absl::Status TakeSums(double begin, double end, std::span<std::byte> sums) = 0;
  virtual absl::Status AddSums(double begin, double end, std::span<const std::byte> sums) = 0;

  // Turns complete sums into the field, leaving zeros.
  virtual absl::Status Finish(const Evaluation& evaluation) = 0;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_FORCE_SOLVER_H_
