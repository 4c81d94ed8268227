#include "server/physics/models/model.h"

#include <algorithm>

#include "base/status_macros.h"
#include "server/physics/state.h"

namespace orrery::physics {
namespace {

using opencl::Buffer;
using opencl::Grid;

// Up to here the potential energy is summed by pairs; beyond, shells are good to about 0.2%.
constexpr int kPairSumBodies = 4096;
constexpr int kShells = 4096;
constexpr int kPartialSums = 4096;
constexpr int kBodiesBetweenPauses = 128 * kPartialSums;

// As sum_bodies writes them.
struct ModelSums {
  Vector position;
  double binding;
  Vector velocity;
  double speed2;
  double mass;
  double mass2;
};

// As draw_bodies writes it.
struct Shell {
  uint64_t bodies;
  uint64_t mass;
};

// The sum of m m / r over pairs. Averaged over directions, a pair's r is that of the outer body.
double Binding(const std::vector<Shell>& shells) {
  double sum = 0;
  double inside = 0;
  for (int k = 0; k < kShells; ++k) {
    if (shells[k].bodies == 0) continue;
    const double mass = 0x1p-20 * static_cast<double>(shells[k].mass);
    const double others = mass - mass / static_cast<double>(shells[k].bodies);
    sum += (inside + others / 2) * mass * (kShells / (k + 0.5) - 1);
    inside += mass;
  }
  return sum;
}

class ModelMaker {
 public:
  ModelMaker(opencl::Device& device, const Model& model, const std::function<absl::Status()>& pause)
      : device_(device), model_(model), pause_(pause) {
    for (const Component& component : model.components) count_ += component.count;
  }

  absl::StatusOr<Bodies> Make() {
    opencl::BufferPool& pool = device_.pool();
    ASSIGN_OR_RETURN(mass_, pool.Acquire(count_ * sizeof(double)));
    ASSIGN_OR_RETURN(position_, pool.Acquire(count_ * sizeof(Vector)));
    ASSIGN_OR_RETURN(velocity_, pool.Acquire(count_ * sizeof(Vector)));
    ASSIGN_OR_RETURN(shells_, pool.AcquireZeros(kShells * sizeof(Shell)));
    int first = 0;
    for (const Component& component : model_.components) {
      RETURN_IF_ERROR(Draw(component, first));
      first += component.count;
    }
    ASSIGN_OR_RETURN(const ModelSums sums, Sum());
    return Normalise(sums);
  }

 private:
  absl::Status Draw(const Component& component, int start) {
    opencl::ProgramKey key = Float64Program(component.shape.file, device_.info());
    key.defines.insert(component.shape.defines.begin(), component.shape.defines.end());
    key.defines["SHELLS"] = kShells;
    ASSIGN_OR_RETURN(opencl::Kernel draw, device_.programs().AcquireKernel(key, "draw_bodies"));
    Buffer table = shells_;  // Never read, for a shape that has none.
    if (const auto bytes = opencl::Bytes(component.table); !bytes.empty()) {
      ASSIGN_OR_RETURN(table, device_.pool().Acquire(bytes.size()));
      RETURN_IF_ERROR(device_.transfer().Upload(bytes, table));
    }
    return InParts(start, start + component.count, [&](int first, int end) {
      return device_.queues().Launch(draw, Grid::Over(end - first), cl_ulong{model_.seed}, first,
                                     end, *table, static_cast<int>(component.table.size()),
                                     component.placement, int{model_.kroupa}, *mass_, *position_,
                                     *velocity_, *shells_);
    });
  }

  absl::StatusOr<ModelSums> Sum() {
    const int stride = std::min(count_, kPartialSums);
    const bool by_pairs = count_ <= kPairSumBodies;
    std::vector<ModelSums> partial(stride);
    std::vector<Shell> shells(kShells);
    ASSIGN_OR_RETURN(const Buffer sums, device_.pool().AcquireZeros(opencl::Bytes(partial).size()));
    ASSIGN_OR_RETURN(opencl::Kernel sum, Kernel("sum_bodies"));
    RETURN_IF_ERROR(InParts(0, count_, [&](int first, int end) {
      return device_.queues().Launch(sum, Grid::Over(stride), *mass_, *position_, *velocity_, first,
                                     end, stride, int{by_pairs}, *sums);
    }));
    RETURN_IF_ERROR(device_.transfer().Download(
        {{sums, opencl::Bytes(partial).size()}, {shells_, opencl::Bytes(shells).size()}},
        {partial.data(), shells.data()}));
    ModelSums all = {};
    for (const ModelSums& part : partial) {
      all = {all.position + part.position, all.binding + part.binding, all.velocity + part.velocity,
             all.speed2 + part.speed2,     all.mass + part.mass,       all.mass2 + part.mass2};
    }
    if (by_pairs) return all;
    all.binding = model_.energies == Model::Energies::kVirial
                      ? (all.mass * all.mass - all.mass2) / 2 * model_.mean_inverse_distance
                      : Binding(shells);
    return all;
  }

  absl::StatusOr<Bodies> Normalise(const ModelSums& sums) {
    const double share = 1 / sums.mass;
    const Vector x = share * sums.position;
    const Vector v = share * sums.velocity;
    const double binding = share * share * sums.binding;
    const double kinetic = (share * sums.speed2 - Dot(v, v)) / 2;
    double length = model_.length;
    double speed = model_.speed;
    if (count_ > 1 && model_.energies == Model::Energies::kHenon) {
      length *= binding / 0.5;
      speed *= std::sqrt(0.25 / kinetic);
    } else if (count_ > 1 && model_.energies == Model::Energies::kVirial) {
      speed *= std::sqrt(model_.virial_ratio * binding / 2 / kinetic);
    }
    const cl_double4 move = {{x[0], x[1], x[2], length}};
    const cl_double4 boost = {{v[0], v[1], v[2], speed}};

    ASSIGN_OR_RETURN(opencl::Kernel change, Kernel("centre_and_scale"));
    Bodies bodies;
    Motion& motion = bodies.motion;
    bodies.mass.reserve(count_);
    motion.position.reserve(count_);
    motion.velocity.reserve(count_);
    RETURN_IF_ERROR(InParts(0, count_, [&](int first, int end) {
      RETURN_IF_ERROR(device_.queues().Launch(change, Grid::Over(end - first), *mass_, *position_,
                                              *velocity_, first, end, share * model_.mass, move,
                                              boost));
      bodies.mass.resize(end);
      motion.position.resize(end);
      motion.velocity.resize(end);
      const auto part = [&](const Buffer& buffer, size_t size) {
        return opencl::Region{buffer, (end - first) * size, first * size};
      };
      return device_.transfer().Download(
          {part(mass_, sizeof(double)), part(position_, sizeof(Vector)),
           part(velocity_, sizeof(Vector))},
          {&bodies.mass[first], &motion.position[first], &motion.velocity[first]});
    }));
    return bodies;
  }

  absl::StatusOr<opencl::Kernel> Kernel(const char* name) {
    return device_.programs().AcquireKernel(Float64Program("models/normalise.cl", device_.info()),
                                            name);
  }

  absl::Status InParts(int start, int end, const std::function<absl::Status(int, int)>& work) {
    for (int64_t first = start; first < end; first += kBodiesBetweenPauses) {
      if (first > start) RETURN_IF_ERROR(device_.queues().Finish());
      RETURN_IF_ERROR(pause_());
      RETURN_IF_ERROR(work(first, std::min<int64_t>(end, first + kBodiesBetweenPauses)));
    }
    return absl::OkStatus();
  }

  opencl::Device& device_;
  const Model& model_;
  const std::function<absl::Status()>& pause_;
  int count_ = 0;
  Buffer mass_;
  Buffer position_;
  Buffer velocity_;
  Buffer shells_;
};

}  // namespace

absl::StatusOr<Bodies> DrawModel(opencl::Device& device, const Model& model,
                                 const std::function<absl::Status()>& pause) {
  return ModelMaker(device, model, pause).Make();
}

}  // namespace orrery::physics
