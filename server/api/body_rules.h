// Whether bodies have the arrays that their job needs, and none that it would ignore.
#ifndef ORRERY_SERVER_API_BODY_RULES_H_
#define ORRERY_SERVER_API_BODY_RULES_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "orrery/v1/job.pb.h"
#include "server/api/limits.h"

namespace orrery::api {

// Whether the job's integrator takes so many bodies with mass.
absl::Status CheckMassiveCount(const std::string& field, const v1::JobSpec& spec, int64_t count);

// Sees a job's stored chunks in order. Not thread-safe.
class BodyRules {
 public:
  // `spec` has its defaults filled in.
  BodyRules(v1::JobSpec spec, int64_t body_count, const Limits& limits)
      : spec_(std::move(spec)), bodies_left_(body_count), max_systems_(limits.max_systems) {}

  absl::Status Check(const v1::Bodies& chunk);

 private:
  absl::Status CheckMasses(const v1::Array& masses);
  absl::Status CheckSystems(const v1::Array& labels);
  absl::Status EndSystem();

  v1::JobSpec spec_;
  int64_t bodies_left_;
  int64_t max_systems_;
  int64_t massive_ = 0;
  int64_t systems_ = 0;
  // The system that is being counted.
  int64_t label_ = 0;
  int64_t size_ = 0;
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_BODY_RULES_H_
