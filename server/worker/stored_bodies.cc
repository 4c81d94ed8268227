#include "server/worker/stored_bodies.h"

#include <google/protobuf/wrappers.pb.h>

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
  if (count == 0) return;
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
    RETURN_IF_ERROR(reader.NextBodies(chunk).status());
    AppendArray(chunk.mass(), identities.mass);
    AppendArray(chunk.id(), identities.id);
    AppendArray(chunk.type(), identities.type);
    AppendArray(chunk.softening(), identities.softening);
    AppendArray(chunk.radius(), identities.radius);
    AppendArray(chunk.system(), identities.system);
    AppendArray(chunk.absorbed(), identities.absorbed);
    motion.step_level.insert(motion.step_level.end(), chunk.step_level().begin(),
                             chunk.step_level().end());
    AppendVectors(chunk.position(), motion.position);
    AppendVectors(chunk.velocity(), motion.velocity);
  }
  const auto whole = [&](const auto& values) { return std::ssize(values) == count; };
  const auto all_or_none = [&](const auto& values) { return values.empty() || whole(values); };
  if (whole(identities.mass) && whole(motion.position) && whole(motion.velocity) &&
      all_or_none(identities.id) && all_or_none(identities.type) &&
      all_or_none(identities.softening) && all_or_none(identities.radius) &&
      all_or_none(identities.system) && all_or_none(identities.absorbed) &&
      all_or_none(motion.step_level)) {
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
    const auto set_if_given = [&](const auto& values, v1::Array* (v1::Bodies::*array)()) {
      if (!values.empty()) SetArray(part(values), 1, *(chunk.*array)());
    };
    set_if_given(identities.id, &v1::Bodies::mutable_id);
    set_if_given(identities.type, &v1::Bodies::mutable_type);
    set_if_given(identities.softening, &v1::Bodies::mutable_softening);
    set_if_given(identities.radius, &v1::Bodies::mutable_radius);
    set_if_given(identities.system, &v1::Bodies::mutable_system);
    set_if_given(identities.absorbed, &v1::Bodies::mutable_absorbed);
    if (!motion.step_level.empty()) chunk.set_step_level(part(motion.step_level).data(), count);
    if (!field.empty()) SetField(part(field), chunk);
    RETURN_IF_ERROR(writer.Append(chunk));
  }
  return writer.EndSet();
}

absl::StatusOr<std::string> ReadBytes(framelog::Reader reader, const BetweenChunks& between) {
  std::string bytes;
  for (google::protobuf::BytesValue chunk; !reader.done(); bytes += chunk.value()) {
    RETURN_IF_ERROR(between());
    RETURN_IF_ERROR(reader.Next(chunk));
  }
  return bytes;
}

absl::StatusOr<framelog::Extent> WriteBytes(const std::string& bytes, const BetweenChunks& between,
                                            framelog::Writer& writer) {
  constexpr size_t kRecordBytes = 1 << 20;
  google::protobuf::BytesValue chunk;
  for (size_t first = 0; first < bytes.size(); first += kRecordBytes) {
    RETURN_IF_ERROR(between());
    if (first > 0 && first % (128 * kRecordBytes) == 0) RETURN_IF_ERROR(writer.Sync());
    chunk.set_value(bytes.substr(first, kRecordBytes));
    RETURN_IF_ERROR(writer.Append(chunk));
  }
  return writer.EndSet();
}

}  // namespace orrery::worker
