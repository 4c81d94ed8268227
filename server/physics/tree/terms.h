// The index lists from which kernels/tree/expansion.cl unrolls its sums.
#ifndef ORRERY_SERVER_PHYSICS_TREE_TERMS_H_
#define ORRERY_SERVER_PHYSICS_TREE_TERMS_H_

#include <string>

namespace orrery::physics {

// Of degree up to `order`, in three variables.
constexpr int TermCount(int order) { return (order + 1) * (order + 2) * (order + 3) / 6; }

// Terms are numbered by degree: 1, x, y, z, xx, xy, xz, yy, yz, zz, and so on. The text defines:
//
//   FOR_TERMS(X): X(term, degree, lower, axis, power) for each term but the first. It is `lower`
//     times the variable `axis`, and holds that to the `power`.
//   FOR_PRODUCTS(X): X(a, a_degree, b, b_degree, product, last) for each product up to the order,
//     sorted by a and then b. `last` is 1 for the last b of an a.
//   FOR_RECURRENCE(SEED, STEP): makes the derivatives d of a radial function in place. SEED(k) sets
//     d[0] to (1/r d/dr)^k of it, and STEP(term, axis, lower, lowest, factor) sets d[term] to
//     x[axis] d[lower] + factor d[lowest].
std::string TermLists(int order);

}  // namespace orrery::physics

#endif  // ORRERY_SERVER_PHYSICS_TREE_TERMS_H_
