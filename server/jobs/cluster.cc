#include "server/jobs/cluster.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/log.h"
#include "base/status_macros.h"

namespace orrery::jobs {
namespace {

// Each server reads what all the others write, so a large pool does so less often.
constexpr absl::Duration kLeastBeatInterval = absl::Milliseconds(250);
constexpr absl::Duration kBeatIntervalPerPeer = absl::Milliseconds(10);
constexpr absl::Duration kNewsIntervalPerPeer = absl::Milliseconds(1);
// Without a hint.
constexpr absl::Duration kLongestNewsInterval = absl::Milliseconds(250);
constexpr absl::Duration kPruningInterval = absl::Seconds(1);
constexpr absl::Duration kSweepInterval = absl::Hours(6);
constexpr int kFoldersPerBeat = 8;

// Busy and idle are alike: they change too fast to be published at once.
std::vector<v1::DeviceState> LastingStates(const pool::Pool& pool) {
  std::vector<v1::DeviceState> states;
  for (const auto& supervisor : pool.devices()) {
    const v1::DeviceState state = supervisor->device().state();
    states.push_back(state == v1::DEVICE_STATE_BUSY ? v1::DEVICE_STATE_IDLE : state);
  }
  return states;
}

}  // namespace

Cluster::Cluster(const Options& options, Ledger& ledger, Dispatcher& dispatcher, CallCounts& calls,
                 metrics::Metrics& metrics, Dialler::Dial dial, std::function<void()> wake)
    : options_(options),
      ledger_(ledger),
      store_(*ledger.shared()),
      dispatcher_(dispatcher),
      calls_(calls),
      metrics_(metrics),
      dialler_(std::move(dial), std::move(wake)) {}

absl::Status Cluster::Join(absl::Time now) {
  if (left_) return absl::UnavailableError("the server is shutting down");
  // A long queue takes a while to read, so the lease comes afterwards.
  RETURN_IF_ERROR(store_.SkipNews());
  RETURN_IF_ERROR(dispatcher_.Recover());
  RETURN_IF_ERROR(store_.Join(options_.pool.server_name, options_.lease));
  dialler_.IgnoreHintsOf(store_.lease());
  lease_lost_ = false;
  ledger_.AnnounceAll();
  RETURN_IF_ERROR(Beat(now));
  LogInfo("joined the store", {{"server", options_.pool.server_name},
                               {"lease", store_.lease()},
                               {"other_servers", peers_.size()}});
  return absl::OkStatus();
}

void Cluster::Leave() {
  left_ = true;
  leads_ = false;
  store_.Resign().IgnoreError();  // It runs out by itself too.
}

absl::Status Cluster::CheckVolume() {
  const absl::StatusOr<std::string> id = ledger_.folder().StoreId();
  // Being out of descriptors says nothing of the volume.
  if (id.ok() ? !id->empty() : absl::IsResourceExhausted(id.status())) return absl::OkStatus();
  return store_.connection().Break(
      absl::StrCat("its volume has gone from ", ledger_.folder().root().string(), " (",
                   id.ok() ? "there is no store-id" : id.status().message(), "); mount it again"));
}

absl::Time Cluster::next() const {
  if (!store_.connection().status().ok() || left_ || lease_lost_) return absl::InfiniteFuture();
  if (dispatcher_.behind()) return last_news_;
  return std::min(next_beat_,
                  last_news_ + (dialler_.has_hint() ? std::ssize(peers_) * kNewsIntervalPerPeer
                                                    : kLongestNewsInterval));
}

void Cluster::TakeNews(absl::Time now) {
  if (left_ || now < next()) return;
  last_news_ = now;
  dialler_.TakeHint();
  if (const auto news = store_.ReadNews(); news.ok()) dispatcher_.TakeNews(*news, now);
  EndExpiredLeases();
  if (leads() && now >= next_beat_) SweepSomeFolders(now);
}

void Cluster::EndExpiredLeases() {
  for (const PostgresStore::Member& member : std::exchange(expired_, {})) {
    std::optional<std::vector<Record>> owned = store_.EndLease(member.lease).value_or(std::nullopt);
    if (!owned) continue;
    for (Record& record : *owned) {
      if (!member.resigned) dispatcher_.NoteServerLost(record);
      dispatcher_.Release(record);
    }
    if (member.resigned) continue;
    metrics_.ServerLost(std::ssize(*owned));
    LogWarning("a server's lease ran out, so its jobs go on from their checkpoints",
               {{"server", member.name}, {"lease", member.lease}, {"jobs", owned->size()}});
  }
}

void Cluster::SweepSomeFolders(absl::Time now) {
  if (unswept_.empty() && now >= next_sweep_) {
    next_sweep_ = now + kSweepInterval;
    unswept_ = ListFolder(ledger_.folder().jobs());
  }
  for (int count = 0; count < kFoldersPerBeat && !unswept_.empty(); ++count) {
    if (IsJobId(unswept_.back())) ledger_.TidyIfUnused(unswept_.back());
    unswept_.pop_back();
  }
}

absl::Status Cluster::KeepUp(absl::Time now) {
  if (!store_.connection().status().ok()) Reconnect(now);
  if (left_ || lease_lost_ || !store_.connection().status().ok()) return absl::OkStatus();
  if (now >= next_beat_ || LastingStates(dispatcher_.pool()) != published_states_) {
    Beat(now).IgnoreError();  // The connection keeps its error.
  }
  return lease_lost_ ? absl::UnavailableError("this server's lease has run out") : absl::OkStatus();
}

void Cluster::Reconnect(absl::Time now) {
  auto connection = dialler_.TakeConnection();
  if (!connection.ok()) {
    const std::string cause(connection.status().message());
    if (std::exchange(dial_error_, cause) != cause) {
      LogWarning("cannot connect to the job database", {{"cause", cause}});
    }
  } else if (*connection != nullptr) {
    store_.Reconnect(*std::move(connection));
    dial_error_.clear();
    next_beat_ = now;
    lenient_until_ = now + options_.lease;
  }
}

Presence Cluster::OwnPresence() const {
  Presence presence;
  for (const auto& supervisor : dispatcher_.pool().devices()) {
    *presence.add_devices() = supervisor->device();
  }
  presence.set_stopped(dispatcher_.stopped());
  for (const auto& [key, count] : calls_.Own()) {
    Presence::OpenCalls& open = *presence.add_open_calls();
    open.set_key(key);
    open.set_count(count);
  }
  return presence;
}

absl::Status Cluster::Beat(absl::Time now) {
  if (now - std::exchange(last_beat_, now) > options_.lease / 2) {
    lenient_until_ = now + options_.lease;
  }
  next_beat_ =
      now + std::min(options_.lease / 4,
                     std::max(kLeastBeatInterval, std::ssize(peers_) * kBeatIntervalPerPeer));
  published_states_ = LastingStates(dispatcher_.pool());
  ASSIGN_OR_RETURN(const bool renewed, store_.Renew(options_.lease, OwnPresence()));
  if (!renewed) {
    Forfeit();
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(LookAround());
  RETURN_IF_ERROR(dispatcher_.ShareUsage());
  RETURN_IF_ERROR(dispatcher_.ReadDrains());
  ledger_.CountJobs(leads_);
  if (!leads_ || now < next_pruning_) return absl::OkStatus();
  next_pruning_ = now + kPruningInterval;
  return store_.Prune(options_.scheduler.usage_half_life);
}

absl::Status Cluster::LookAround() {
  ASSIGN_OR_RETURN(std::vector<PostgresStore::Member> members, store_.Members());
  peers_.clear();
  expired_.clear();
  std::vector<scheduler::Peer> pools;
  CallCounts::Counts calls;
  for (PostgresStore::Member& member : members) {
    if (member.lease == store_.lease()) continue;
    if (member.resigned || (member.expired && last_beat_ >= lenient_until_)) {
      expired_.push_back(std::move(member));
      continue;
    }
    // An older lease of this name may be that of this server's last life.
    if (member.name == options_.pool.server_name &&
        member.lease > std::max(namesake_, store_.lease())) {
      namesake_ = member.lease;
      LogWarning(
          "another server has this name, so devices may hide each other; give each its own "
          "--server-name",
          {{"server", member.name}});
    }
    const Presence& presence = peers_.emplace_back(std::move(member)).presence;
    pools.push_back({{presence.devices().begin(), presence.devices().end()}, presence.stopped()});
    for (const auto& open : presence.open_calls()) calls[open.key()] += open.count();
  }
  if (!expired_.empty()) last_news_ = absl::InfinitePast();
  leads_ = !left_ && !lease_lost_ && (peers_.empty() || peers_.front().lease > store_.lease());
  dispatcher_.SetPeers(pools);
  calls_.SetElsewhere(std::move(calls));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::Device>> Cluster::OtherDevices() {
  RETURN_IF_ERROR(LookAround());
  std::vector<v1::Device> devices;
  for (const PostgresStore::Member& peer : peers_) {
    devices.insert(devices.end(), peer.presence.devices().begin(), peer.presence.devices().end());
  }
  return devices;
}

}  // namespace orrery::jobs
