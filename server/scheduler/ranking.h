// The order in which jobs get their pick of the devices.
#ifndef ORRERY_SERVER_SCHEDULER_RANKING_H_
#define ORRERY_SERVER_SCHEDULER_RANKING_H_

#include <optional>
#include <vector>

#include "server/scheduler/state.h"

namespace orrery::scheduler {

struct Candidate {
  enum Lane {
    // A user's most senior job, once in each ageing period: nobody starves behind fair share.
    kOverdue,
    // A job that has just come and never run, so that a short one is soon done. It evicts no
    // runnable job.
    kExpress,
    // By the user's usage, then by priority and age.
    kFairShare,
  };
  Lane lane;
  double usage;
  Seniority seniority;
  Entry* entry;

  bool Outranks(const Candidate& other) const;
};

Candidate FairShareCandidate(const State& state, Entry& entry);

// The running jobs but for riders, the held ones and the head of each queue, best first. A job can
// come up in more than one lane. The cost does not depend on the length of the queues.
class Ranking {
 public:
  explicit Ranking(const State& state);

  std::optional<Candidate> Next();

 private:
  void AddUser(const State& state, const std::vector<Entry*>& entries);

  std::vector<Candidate> heap_;
};

}  // namespace orrery::scheduler

#endif  // ORRERY_SERVER_SCHEDULER_RANKING_H_
