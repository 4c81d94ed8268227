// Turns the bodies that a caller sends into the chunks that are stored.
#ifndef ORRERY_SERVER_API_BODY_INTAKE_H_
#define ORRERY_SERVER_API_BODY_INTAKE_H_

#include <cstdint>
#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "orrery/v1/bodies.pb.h"

namespace orrery::api {

// Checks which arrays a message has and their shapes, and returns its number of bodies.
absl::StatusOr<int64_t> CountBodies(const v1::Bodies& bodies);

// Checks every value, and passes on chunks of exactly kChunkBodies (the last may be shorter) in the
// stored dtypes, however the caller cut them. It holds one chunk. Errors count bodies from 0 over
// the whole job, and end its use. Not thread-safe.
class BodyIntake {
 public:
  using Sink = std::function<absl::Status(const v1::Bodies&)>;
  BodyIntake(int64_t body_count, Sink sink) : body_count_(body_count), sink_(std::move(sink)) {}

  absl::Status Add(const v1::Bodies& bodies);
  // INVALID_ARGUMENT unless all the bodies have come.
  absl::Status CheckComplete() const;

 private:
  absl::Status CheckSameFields(const v1::Bodies& bodies) const;
  absl::Status Append(const v1::Bodies& bodies, int64_t first, int64_t count);

  const int64_t body_count_;
  const Sink sink_;
  int64_t received_ = 0;
  v1::Bodies chunk_;  // Keeps its arrays, emptied, from chunk to chunk.
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_BODY_INTAKE_H_
