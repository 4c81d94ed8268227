// The saved state of an adaptive integrator, at any length and with any bytes, is DATA_LOSS or is
// restored, and can then be saved again. It is not stepped on.
#include <fuzzer/FuzzedDataProvider.h>

#include <array>

#include "server/worker/adaptive_choice.h"
#include "tests/fuzz/require.h"

namespace orrery {
namespace {

// Two suns, each with a planet; as an ensemble they are two systems.
class Leg {
 public:
  Leg(opencl::Device& device, v1::Integrator integrator, bool ensemble)
      : device_(device), throttle_(device.queues(), 1e9, absl::OkStatus) {
    identities_.mass = {1, 1e-3, 1, 1e-3};
    motion_.position = {{0, 0, 0}, {1, 0, 0}, {0, 9, 0}, {1, 9, 0}};
    motion_.velocity = {{0, 0, 0}, {0, 1, 0}, {0, 0, 0}, {0, 1, 0}};
    start_.set_body_count(4);
    v1::Physics& physics = *start_.mutable_spec()->mutable_physics();
    physics.set_integrator(integrator);
    physics.set_end_time(1);
    physics.set_step_accuracy(0.01);
    if (ensemble) {
      identities_.system = {0, 0, 1, 1};
      start_.mutable_spec()->mutable_ensemble()->set_max_steps(1000);
    }
    const auto made = Begin();
    Require(made->Observe(0, 0.5).ok());
    sound_ = made->Save().value();
    Require(made->Save().value() == sound_);
  }

  void Try(FuzzedDataProvider& input) {
    std::string saved = sound_;
    const int64_t length = std::ssize(saved) + input.ConsumeIntegral<int16_t>();
    saved.resize(std::max<int64_t>(0, length));
    while (!saved.empty() && input.remaining_bytes() > 0) {
      const size_t at = input.ConsumeIntegralInRange<size_t>(0, saved.size() - 1);
      const std::string patch = input.ConsumeBytesAsString(std::min<size_t>(8, saved.size() - at));
      saved.replace(at, patch.size(), patch);
    }
    const auto integrator = Begin();
    const absl::Status restored = integrator->Restore(saved);
    Require(restored.ok() || (absl::IsDataLoss(restored) && saved != sound_));
    if (!restored.ok()) return;
    integrator->position();
    Require(integrator->Save().ok());
  }

 private:
  // It lasts until the next call.
  physics::AdaptiveIntegrator* Begin() {
    integrator_.reset();
    state_ = physics::State::Create(device_, throttle_, identities_.mass,
                                    physics::MeasureScales({identities_.mass, motion_}, 0), {})
                 .value();
    Require(device_.transfer()
                .Upload({motion_.position.data(), motion_.velocity.data()},
                        {state_->Vectors(state_->position), state_->Vectors(state_->velocity)})
                .ok());
    integrator_ = worker::MakeAdaptiveIntegrator(start_, identities_, motion_, *state_).value();
    return integrator_.get();
  }

  opencl::Device& device_;
  physics::Throttle throttle_;
  protocol::Start start_;
  worker::Identities identities_;
  physics::Motion motion_;
  std::unique_ptr<physics::State> state_;
  std::unique_ptr<physics::AdaptiveIntegrator> integrator_;
  std::string sound_;
};

using Legs = std::array<Leg, 3>;
Legs* legs = nullptr;

}  // namespace
}  // namespace orrery

// Kernels take longer to build than an input may.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using namespace orrery;
  opencl::Device& device =
      *opencl::Device::Open(opencl::Discover().devices.at(0), opencl::DefaultCacheFolder())
           .value()
           .release();
  legs =
      new Legs{Leg(device, v1::INTEGRATOR_HERMITE, false), Leg(device, v1::INTEGRATOR_RADAU, false),
               Leg(device, v1::INTEGRATOR_RADAU, true)};
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  (*orrery::legs)[input.ConsumeIntegralInRange<size_t>(0, orrery::legs->size() - 1)].Try(input);
  return 0;
}
