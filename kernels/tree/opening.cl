// Decides whether an expansion is good enough for a pair of nodes.
//
// As in Dehnen 2014 (Comput. Astrophys. Cosmol. 1, 1), the opening angle depends on how much the
// source matters. A source with the share w of the receiver's acceleration may have the relative
// error tolerance / sqrt(w). Errors that add at random then come to about the tolerance, however
// many sources there are. The constants were fitted to the systems of tests/systems.h.
#ifndef TREE_OPENING_CL
#define TREE_OPENING_CL

#include "tree/nodes.cl"

// The series converges up to 1.
#define WIDEST_ANGLE 0.95f
// No source counts for less, so a body whose own acceleration is far below its neighbours', as a
// dominant mass's is, still gets it about right.
#define LEAST_SHARE (1.0f / 16384)
// Errors do not add at random where sources lie in much the same direction: the few that have more
// than this share, and those much smaller than the receiver. Each of the two cases weighs an error
// by up to MOST_ALIGNED.
#define ALIGNED_SHARE (1.0f / 400)
#define ALIGNED_SIZE2 0.2f
#define MOST_ALIGNED 16.0f
// Errors from mixed softenings do not shrink as nodes are split, and they have one sign.
#define LEAST_SOFTENING_SHARE (1.0f / 64)

typedef struct {
  float allowance;  // The tolerance, squared.
  float per_pull;   // 1 / the receiver's acceleration.
  float radius;
  float least_softening2, most_softening2;
} Judge;

// `r2` is from the source's centre to that of a receiver of `radius`. Bodies that coincide with no
// softening give NaN, and are accepted: the field is then not finite, as it should be.
INLINE bool accepts(Judge judge, float radius, float r2, Source source) {
  const float least2 = OWN_SOFTENING ? fmax(judge.least_softening2, source.least_softening2)
                                     : judge.least_softening2;
  const float most2 = OWN_SOFTENING ? fmax(judge.most_softening2, source.most_softening2) : least2;
  const float inverse = native_rsqrt(r2 + least2), inverse2 = inverse * inverse;
  const float extent = radius + source.radius, angle = extent * inverse;
  // Few pairs of bodies lie at the far ends of both nodes.
  const float typical2 = radius * radius + source.spread * (source.spread + 0.3f * radius);
  float error2 = 1;
#pragma unroll
  for (int k = 0; k < ORDER; ++k) error2 *= typical2 * inverse2;

  const float reach = extent + (float)SPLINE_REACH * native_sqrt(most2);
  const bool softened = !SPLINE || r2 < reach * reach;
  if (SPLINE && softened && typical2 > 0) {
    // Its fifth derivative jumps, which puts (size / softening)^4 m / reach^2 on the force.
    const float size2 = native_divide(typical2, least2);
    const float jump = size2 * size2 * native_divide(r2 + least2, 32 * least2);
    error2 += jump * jump;
  }
  const float share = source.mass * inverse2 * judge.per_pull;
  const float smallness2 = native_divide(radius * radius, source.spread * source.spread + FLT_MIN);
  float cost = error2 * fmax(share, LEAST_SHARE) *
               clamp(share * (1 / ALIGNED_SHARE), 1.0f, MOST_ALIGNED) *
               clamp(smallness2 * ALIGNED_SIZE2, 1.0f, MOST_ALIGNED);
  if (OWN_SOFTENING && softened && most2 > least2) {
    if (r2 + least2 <= FLT_MIN) return false;
    const float blur = 0.15f * (most2 - least2) * inverse2;
    cost += blur * blur * fmax(share, LEAST_SOFTENING_SHARE);
  }
  return !(angle > WIDEST_ANGLE || cost > judge.allowance);
}

#endif
