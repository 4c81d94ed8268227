#include "server/worker/stored_bodies.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "proto/arrays.h"

namespace orrery::worker {
namespace {

using physics::Vector;

void AppendVectors(const v1::Array& array, std::vector<Vector>& vectors) {
  const size_t count = array.data().size() / sizeof(Vector);
  vectors.resize(vectors.size() + count);
  std::memcpy(vectors.data() + vectors.size() - count, array.data().data(), count * sizeof(Vector));
}

void SetVectors(std::span<const Vector> vectors, v1::Array& array) {
  SetArray<double>({vectors.front().data(), 3 * vectors.size()}, 3, array);
}

void SetField(std::span<const physics::Field> field, v1::Bodies& chunk) {
  std::vector<Vector> acceleration;
  std::vector<double> potential;
  for (const physics::Field& at : field) {
    acceleration.push_back(at.acceleration);
    potential.push_back(at.potential);
  }
  SetVectors(acceleration, *chunk.mutable_acceleration());
  SetArray<double>(potential, 1, *chunk.mutable_potential());
}

}  // namespace

absl::Status ReadBodies(framelog::Reader reader, int64_t count, const BetweenChunks& between,
                        Identities& identities, physics::Motion& motion) {
  identities.mass.reserve(count);
  motion.position.reserve(count);
  motion.velocity.reserve(count);
  for (v1::Bodies chunk; !reader.done();) {
    RETURN_IF_ERROR(between());
    RETURN_IF_ERROR(reader.Next(chunk));
    AppendArray(chunk.mass(), identities.mass);
    AppendArray(chunk.id(), identities.id);
    AppendArray(chunk.type(), identities.type);
    AppendArray(chunk.softening(), identities.softening);
    motion.step_level.insert(motion.step_level.end(), chunk.step_level().begin(),
                             chunk.step_level().end());
    AppendVectors(chunk.position(), motion.position);
    AppendVectors(chunk.velocity(), motion.velocity);
  }
  const auto whole = [&](const auto& values) { return std::ssize(values) == count; };
  const auto all_or_none = [&](const auto& values) { return values.empty() || whole(values); };
  if (whole(identities.mass) && whole(motion.position) && whole(motion.velocity) &&
      all_or_none(identities.id) && all_or_none(identities.type) &&
      all_or_none(identities.softening) && all_or_none(motion.step_level)) {
    return absl::OkStatus();
  }
  return absl::DataLossError(absl::StrCat("the stored arrays do not hold ", count, " bodies each"));
}

absl::StatusOr<framelog::Extent> WriteBodies(const Identities& identities,
                                             const physics::Motion& motion,
                                             std::span<const physics::Field> field,
                                             const BetweenChunks& between,
                                             framelog::Writer& writer) {
  // A sync of gigabytes at the end would look like a hang.
  constexpr size_t kBodiesBetweenSyncs = 128 * kChunkBodies;
  v1::Bodies chunk;
  for (size_t first = 0; first < identities.mass.size(); first += kChunkBodies) {
    RETURN_IF_ERROR(between());
    if (first > 0 && first % kBodiesBetweenSyncs == 0) RETURN_IF_ERROR(writer.Sync());
    const size_t count = std::min<size_t>(kChunkBodies, identities.mass.size() - first);
    const auto part = [&](const auto& values) { return std::span(values).subspan(first, count); };
    SetArray(part(identities.mass), 1, *chunk.mutable_mass());
    SetVectors(part(motion.position), *chunk.mutable_position());
    SetVectors(part(motion.velocity), *chunk.mutable_velocity());
    if (!identities.id.empty()) SetArray(part(identities.id), 1, *chunk.mutable_id());
    if (!identities.type.empty()) SetArray(part(identities.type), 1, *chunk.mutable_type());
    if (!identities.softening.empty()) {
      SetArray(part(identities.softening), 1, *chunk.mutable_softening());
    }
    if (!motion.step_level.empty()) chunk.set_step_level(part(motion.step_level).data(), count);
    if (!field.empty()) SetField(part(field), chunk);
    RETURN_IF_ERROR(writer.Append(chunk));
  }
  return writer.EndSet();
}

}  // namespace orrery::worker
