// When, within a solved step, two bodies touch, are closest, or part beyond a distance. A step is a
// small part of any pair's passage, so it holds one of each at most.
//
// The program first defines the type Pair, and pair_at(pair, h): their relative Phase at the share
// h of the step.
#include "planets/rules.cl"

#define NEVER 2.0

// From the step's start alone.
INLINE bool may_come_within(Phase relative, double reach, double length) {
  return reach > 0 &&
         norm2(relative.x) < 8 * fma(norm2(relative.v), length * length, reach * reach);
}

enum { INWARDS, OUTWARDS, TURNING };

INLINE bool has_passed(Phase relative, int way, double distance) {
  if (way == TURNING) return inner(relative.x, relative.v) >= 0;
  return (norm2(relative.x) <= distance * distance) == (way == INWARDS);
}

// The first share up to `end` at which has_passed holds, or NEVER.
INLINE double passage(Pair pair, int way, double distance, double end) {
  if (!has_passed(pair_at(pair, end), way, distance)) return NEVER;
  double before = 0, after = end;
  for (int halving = 0; halving < 54; ++halving) {
    const double middle = halving == 0 ? 0 : (before + after) / 2;
    if (has_passed(pair_at(pair, middle), way, distance)) {
      after = middle;
    } else {
      before = middle;
    }
  }
  return after;
}

// Of a pair that is closing at the start.
INLINE double closest_approach(Pair pair, Phase start) {
  return has_passed(start, TURNING, 0) ? NEVER : passage(pair, TURNING, 0, 1);
}

INLINE double first_touch(Pair pair, Phase start, double reach) {
  if (has_passed(start, INWARDS, reach)) return 0;
  return passage(pair, INWARDS, reach, fmin(1.0, closest_approach(pair, start)));
}
