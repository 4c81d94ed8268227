// Random numbers that are a function of a seed, a body, and how many that body has drawn.
#ifndef RANDOM_CL
#define RANDOM_CL

#include "real.cl"

typedef struct {
  ulong seed, body, drawn;
} Random;

// In [0, 1), from Philox2x64-10 (Salmon, Moraes, Dror and Shaw 2011).
INLINE double uniform(Random* random) {
  const ulong multiplier = 0xd2b74407b1ce6e93UL;
  ulong left = random->body, right = ++random->drawn, key = random->seed;
  for (int round = 0; round < 10; ++round, key += 0x9e3779b97f4a7c15UL) {
    const ulong high = mul_hi(multiplier, left), low = multiplier * left;
    left = high ^ key ^ right;
    right = low;
  }
  return (double)(left >> 11) * 0x1p-53;
}

// The built-in dot and length need not round alike on all devices.
INLINE double square(double3 v) { return v.x * v.x + v.y * v.y + v.z * v.z; }

INLINE double3 direction(Random* random) {
  while (true) {
    double3 v;
    v.x = 2 * uniform(random) - 1;
    v.y = 2 * uniform(random) - 1;
    v.z = 2 * uniform(random) - 1;
    const double size = sqrt(square(v));
    if (size > 0 && size < 1) return (1 / size) * v;
  }
}

#endif
