#include <gtest/gtest.h>

#include <set>

#include "server/opencl/nap.h"
#include "tests/unit/physics/rig.h"

namespace orrery::opencl {
namespace {

using physics::Must;
using physics::TheDevice;

Kernel AddWords() { return Must(TheDevice().programs().AcquireKernel({"words.cl"}, "add_words")); }

TEST(KernelPool, HoldsAsManyAsWereInUseAtOnce) {
  std::set<cl_kernel> seen;
  for (int round = 0; round < 5; ++round) {
    std::array kernels = {AddWords(), AddWords(), AddWords()};
    for (Kernel& kernel : kernels) seen.insert((*kernel)());
    EXPECT_EQ(seen.size(), 3);
  }
  for (cl_kernel kept : seen) {
    EXPECT_EQ(cl::Kernel(kept, true).getInfo<CL_KERNEL_FUNCTION_NAME>(), "add_words");
  }
}

TEST(KernelPool, ALaunchKeepsItsArgumentsWhenItsKernelHasAnotherOwner) {
  Device& device = TheDevice();
  std::array<Buffer, 2> sums;
  const Buffer term = Must(device.pool().Acquire(sizeof(cl_ulong)));
  ASSERT_OK(device.transfer().Upload(Bytes(std::array<cl_ulong, 1>{7}), term));
  for (Buffer& sum : sums) sum = Must(device.pool().AcquireZeros(sizeof(cl_ulong)));

  cl::UserEvent gate(device.queues().context());
  const std::vector<cl::Event> after = {gate};
  ASSERT_EQ(device.queues().compute().enqueueBarrierWithWaitList(&after), CL_SUCCESS);
  for (const int which : {0, 1, 1}) {
    Kernel add = AddWords();
    EXPECT_EQ(
        device.queues().Launch(add, Grid::Over(1), *sums[which], cl_ulong{0}, *term, cl_ulong{1}),
        absl::OkStatus());
  }
  ASSERT_EQ(gate.setStatus(CL_COMPLETE), CL_SUCCESS);
  std::array<cl_ulong, 2> found = {};
  ASSERT_OK(device.transfer().Download({{sums[0], sizeof(cl_ulong)}, {sums[1], sizeof(cl_ulong)}},
                                       {found.data(), &found[1]}));
  EXPECT_EQ(found, (std::array<cl_ulong, 2>{7, 14}));
}

TEST(Nap, CoversMostOfASteadyWaitOnceItIsKnown) {
  Nap nap;
  for (int step = 0; step < Nap::kRemembered; ++step) {
    EXPECT_EQ(nap.length(), absl::ZeroDuration());
    nap.Record(absl::Milliseconds(10));
  }
  EXPECT_GT(nap.length(), absl::Milliseconds(8));
  EXPECT_LT(nap.length(), absl::Milliseconds(9));
}

TEST(Nap, IsShorterThanEveryWaitOfIndividualSteps) {
  Nap nap;
  for (unsigned step = 1; step < 200; ++step) {
    const absl::Duration wait = absl::Milliseconds(1 << std::countr_zero(step));
    EXPECT_LT(nap.length(), wait);
    nap.Record(wait);
  }
}

TEST(Nap, DoesNotKeepItselfLong) {
  Nap nap;
  const auto wait = [&](absl::Duration device_time) {
    const absl::Duration lost = std::max(absl::ZeroDuration(), nap.length() - device_time);
    nap.Record(device_time + lost);
    return lost;
  };
  for (int step = 0; step < Nap::kRemembered; ++step) wait(absl::Milliseconds(10));
  absl::Duration lost;
  for (int step = 0; step < 100; ++step) lost += wait(absl::Microseconds(50));
  EXPECT_EQ(nap.length(), absl::ZeroDuration());
  EXPECT_LT(lost, absl::Milliseconds(60));
}

}  // namespace
}  // namespace orrery::opencl
