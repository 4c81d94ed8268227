// What every handler works with.
#ifndef ORRERY_SERVER_API_BACKEND_H_
#define ORRERY_SERVER_API_BACKEND_H_

#include "server/access/authenticator.h"
#include "server/api/limits.h"
#include "server/jobs/job_service.h"
#include "server/metrics/metrics.h"

namespace orrery::api {

// All three outlive the server.
struct Backend {
  jobs::JobService& jobs;
  access::Authenticator& authenticator;
  metrics::Metrics& metrics;
  Limits limits;
};

inline jobs::Caller CallerOf(const access::Identity& identity) {
  return {.user = identity.user,
          .admin = identity.admin,
          .quota = {.max_queued_jobs = identity.quota.max_queued_jobs,
                    .max_stored_bytes = identity.quota.max_stored_bytes}};
}

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_BACKEND_H_
