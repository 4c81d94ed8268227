// What the host must know of the structures in kernels/tree.
#ifndef ORRERY_SERVER_PHYSICS_TREE_LAYOUT_H_
#define ORRERY_SERVER_PHYSICS_TREE_LAYOUT_H_

#include <array>
#include <cstdint>

#include "server/physics/force_solver.h"
#include "server/physics/tree/terms.h"

namespace orrery::physics {

inline constexpr int kLeafBodies = 32;
inline constexpr int kMaxLevels = 8;  // Below the root.
// Work is cut only at multiples of this many sorted bodies.
inline constexpr int kMarkTile = 256;

// In bytes.
struct TreeSizes {
  TreeSizes(Precision precision, int order)
      : real(precision == Precision::kMixed ? 4 : 8),
        point(24 + 2 * real),
        multipoles(TermCount(order - 1) / 4 * (4 * real)),
        locals(TermCount(order) * real) {}

  int64_t real;
  int64_t point;
  int64_t multipoles;
  int64_t locals;
  int64_t outline = 8;
  int64_t receiver = 72;
  int64_t source = 64;
  int64_t lists = 20;
};

// Scope of nodes.cl, member for member.
struct Scope {
  int32_t begin;
  int32_t end;
  int32_t least_level;
  int32_t leaves;
  int32_t first_top;
  int32_t top_nodes;
  int32_t root;
};

// What a round of order.cl tells the host.
struct OrderStatus {
  std::array<int32_t, kMaxLevels> nodes;
  int32_t another_round;
  std::array<int32_t, 3> unused;
};

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TREE_LAYOUT_H_
