// Bodies between the physics and the frame log.
#ifndef ORRERY_SERVER_WORKER_STORED_BODIES_H_
#define ORRERY_SERVER_WORKER_STORED_BODIES_H_

#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "server/framelog/reader.h"
#include "server/framelog/writer.h"
#include "server/physics/bodies.h"

namespace orrery::worker {

// What does not change as bodies move, but only as they merge. All but the masses are empty unless
// they were given.
struct Identities {
  std::vector<double> mass;
  std::vector<int64_t> id;
  std::vector<int32_t> type;
  std::vector<double> softening;
  std::vector<double> radius;
  std::vector<int64_t> system;
  std::vector<int32_t> absorbed;
};

// Called before each chunk; its error ends the work.
using BetweenChunks = std::function<absl::Status()>;

// DATA_LOSS unless there are exactly `count` bodies.
absl::Status ReadBodies(framelog::Reader reader, int64_t count, const BetweenChunks& between,
                        Identities& identities, physics::Motion& motion);

// Writes one set. `field` may be empty.
absl::StatusOr<framelog::Extent> WriteBodies(const Identities& identities,
                                             const physics::Motion& motion,
                                             std::span<const physics::Field> field,
                                             const BetweenChunks& between,
                                             framelog::Writer& writer);

// The same for an integrator's own state.
absl::StatusOr<std::string> ReadBytes(framelog::Reader reader, const BetweenChunks& between);
absl::StatusOr<framelog::Extent> WriteBytes(const std::string& bytes, const BetweenChunks& between,
                                            framelog::Writer& writer);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_STORED_BODIES_H_
