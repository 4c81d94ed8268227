// One server's decisions, given what it knows of the others.
#include "gmock/gmock.h"
#include "tests/unit/scheduler/simulated_pool.h"

namespace orrery::scheduler {
namespace {

Peer PeerWith(const std::string& id, v1::DeviceState state = v1::DEVICE_STATE_BUSY) {
  Peer peer = {{MakeDevice(id)}};
  peer.devices[0].set_state(state);
  return peer;
}

SimulatedPool ServerWith(const std::string& device) {
  return SimulatedPool({MakeDevice(device)}, {.shared = true});
}

TEST(Peers, AJobIsLeftToAServerThatSuitsItBetter) {
  const auto starts_here = [](const std::string& device, const Peer& peer, const Work& work) {
    SimulatedPool pool = ServerWith(device);
    pool.scheduler.SetPeers({peer});
    pool.Submit("job", work);
    pool.Run(5);
    return pool.jobs["job"].ran > 0;
  };
  EXPECT_TRUE(starts_here("gpu0", PeerWith("gpu1"), {}));
  EXPECT_FALSE(starts_here("cpu0", PeerWith("gpu1"), {}));
  EXPECT_TRUE(starts_here("cpu0", PeerWith("gpu1"), {.kind = v1::DEVICE_KIND_CPU}));
  EXPECT_FALSE(starts_here("gpu0", PeerWith("gpu1"), {.avoided_devices = {"gpu0"}}));
  EXPECT_FALSE(starts_here("new0", PeerWith("old1"), {.device_type = "old"}));
  EXPECT_TRUE(
      starts_here("new0", PeerWith("old1", v1::DEVICE_STATE_DRAINED), {.device_type = "old"}));
}

TEST(Peers, AJobIsAdmittedIfOneServerCanHoldIt) {
  SimulatedPool pool({}, {.shared = true});
  const Demand large = Work{.bytes = 2 * kDeviceBytes}.demand();
  EXPECT_TRUE(pool.scheduler.CheckFits(large).ok()) << "it may wait for the first device";
  pool.scheduler.SetPeers({PeerWith("gpu0"), PeerWith("gpu1")});
  EXPECT_TRUE(pool.scheduler.CheckFits(Work().demand()).ok());
  EXPECT_FALSE(pool.scheduler.CheckFits(large).ok());
  EXPECT_FALSE(pool.scheduler.CheckFits(Work{.device_count = 2}.demand()).ok());
}

// Bob has a job running here, Ann has one on a busy server, and Bob submits another.
void ContendWithAnn(SimulatedPool& pool, double anns_usage) {
  pool.scheduler.SetPeers({PeerWith("gpu1")});
  pool.Submit("first", {.user = "bob"});
  pool.Run(2);
  pool.scheduler.SetUsage({{"ann", anns_usage}, {"bob", 1000}}, {{"ann", 1}});
  pool.Submit("second", {.user = "bob"});
}

TEST(Peers, JobsGoToAServerWhoseUserIsOverTheirShare) {
  SimulatedPool pool = ServerWith("gpu0");
  ContendWithAnn(pool, 2000);
  pool.Run(60);
  EXPECT_GE(pool.jobs["second"].started - pool.jobs["second"].submitted, 2);
  // The other server takes nothing, which costs one checkpoint in each eviction slice.
  EXPECT_EQ(pool.jobs["first"].evictions + pool.jobs["second"].evictions, 1);
  EXPECT_GT(pool.jobs["second"].ran, 20);
}

TEST(Peers, NoJobMovesBetweenUsersWithAboutTheSameUsage) {
  SimulatedPool pool = ServerWith("gpu0");
  ContendWithAnn(pool, 1200);
  pool.Run(60);
  EXPECT_LT(pool.jobs["second"].started - pool.jobs["second"].submitted, 1);
  EXPECT_EQ(pool.jobs["first"].evictions + pool.jobs["second"].evictions, 0);
}

}  // namespace
}  // namespace orrery::scheduler
