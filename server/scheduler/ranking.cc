#include "server/scheduler/ranking.h"

#include <algorithm>
#include <limits>

namespace orrery::scheduler {
namespace {

bool RanksLower(const Candidate& a, const Candidate& b) { return b.Outranks(a); }

}  // namespace

bool Candidate::Outranks(const Candidate& other) const {
  return std::tie(lane, usage, seniority) < std::tie(other.lane, other.usage, other.seniority);
}

Candidate FairShareCandidate(const State& state, Entry& entry) {
  return {Candidate::kFairShare, entry.user->usage, state.SeniorityOf(entry), &entry};
}

Ranking::Ranking(const State& state) {
  std::vector<Entry*> loaded = state.Loaded();
  std::erase_if(loaded, [&](const Entry* entry) {
    return entry->paused || entry->evicting || entry->phase == Phase::kStopping ||
           !entry->promised.empty() || state.Rides(*entry);
  });
  std::ranges::sort(loaded, {}, &Entry::user);
  std::vector<Entry*> entries;
  for (const auto& [name, user] : state.users) {
    const std::less<const User*> less;
    entries.assign(std::ranges::lower_bound(loaded, &user, less, &Entry::user),
                   std::ranges::upper_bound(loaded, &user, less, &Entry::user));
    for (const auto& [key, queue] : user.queues) {
      Entry* head = queue.begin()->second;
      const auto usable = std::ranges::count_if(
          std::get<SlotList>(key), [&](int index) { return state.slots[index].usable(); });
      if (usable >= head->job.demand.device_count) entries.push_back(head);
    }
    if (!entries.empty()) AddUser(state, entries);
  }
  std::ranges::make_heap(heap_, RanksLower);
}

void Ranking::AddUser(const State& state, const std::vector<Entry*>& entries) {
  int top_priority = std::numeric_limits<int>::min();
  for (const Entry* entry : entries) top_priority = std::max(top_priority, entry->job.priority);
  std::optional<Candidate> senior;
  for (Entry* entry : entries) {
    Candidate candidate = heap_.emplace_back(FairShareCandidate(state, *entry));
    if (!senior || candidate.Outranks(*senior)) senior = candidate;
    if (state.IsNew(*entry) && entry->job.priority == top_priority &&
        state.now >= entry->user->next_express) {
      candidate.lane = Candidate::kExpress;
      heap_.push_back(candidate);
    }
  }
  if (senior && !senior->entry->on_devices() && state.now >= senior->entry->user->next_overdue &&
      state.now - senior->entry->since >= state.options.ageing) {
    senior->lane = Candidate::kOverdue;
    heap_.push_back(*senior);
  }
}

std::optional<Candidate> Ranking::Next() {
  if (heap_.empty()) return std::nullopt;
  std::ranges::pop_heap(heap_, RanksLower);
  const Candidate best = heap_.back();
  heap_.pop_back();
  return best;
}

}  // namespace orrery::scheduler
