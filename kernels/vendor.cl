// All that differs by vendor, each with its portable form beside it.
//
// Defines: NVIDIA_PTX (1 if inline PTX is allowed).
#ifndef VENDOR_CL
#define VENDOR_CL

#include "real.cl"

#if defined(__AVX512F__) && REAL_BITS * WIDTH == 512
#define AVX512 1
#else
#define AVX512 0
#endif

// r2^(-3/2). It is not finite if r2 is 0, or so small that the result overflows.
//
// Where the hardware's estimate y of r2^(-1/2) is too coarse, the result is
// y^3 (1 - e)^(-3/2) = y^3 (1 + 3/2 e + 15/8 e^2 + ...) with e = 1 - r2 y^2.
INLINE realv inverse_cube(realv r2) {
#if NVIDIA_PTX && REAL_BITS == 32
  float y;  // 23 bits.
  __asm__("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(r2));
  return y * y * y;
#elif NVIDIA_PTX
  double y;  // 20 bits.
  __asm__("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(r2));
  const double y2 = y * y, y3 = y2 * y, e = fma(-r2, y2, 1.0);
  return fma(y3 * e, fma(e, 1.875, 1.5), y3);
#elif AVX512 && REAL_BITS == 32
  const realv y = __builtin_ia32_rsqrt14ps512_mask(r2, r2, 0xffff);  // 14 bits.
  const realv y2 = y * y, y3 = y2 * y, e = fma(-r2, y2, (realv)1.0f);
  return fma(y3 * 1.5f, e, y3);
#elif AVX512
  const realv y = __builtin_ia32_rsqrt14pd512_mask(r2, r2, 0xff);  // 14 bits.
  const realv y2 = y * y, y3 = y2 * y, e = fma(-r2, y2, (realv)1.0);
  realv series = fma(e, (realv)2.4609375, (realv)2.1875);
  series = fma(e, fma(e, series, (realv)1.875), (realv)1.5);
  return fma(y3 * e, series, y3);
#elif REAL_BITS == 32
  const realv y = rsqrt(r2);
  return y * y * y;
#else
  return 1.0 / (r2 * sqrt(r2));
#endif
}

// The two functions below serve a work-group of LANES work-items, all of which must call them.
// `relay` is scratch space of LANES elements.
#define LANES 32

// For a loop that calls them. With barriers in it, unrolling gains nothing and is slow to compile.
#if NVIDIA_PTX
#define UNROLL_TURNS(count) PRAGMA(unroll count)
#else
#define UNROLL_TURNS(count) PRAGMA(unroll 1)
#endif

// Returns the value of the next lane, around the ring.
INLINE real from_next_lane(real value, local real* relay) {
  const int next = (get_local_id(0) + 1) % LANES;
#if NVIDIA_PTX && REAL_BITS == 32
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(next));
#elif NVIDIA_PTX
  __asm__ volatile(
      "{ .reg .b32 low, high; mov.b64 {low, high}, %0;"
      "shfl.sync.idx.b32 low, low, %1, 31, -1; shfl.sync.idx.b32 high, high, %1, 31, -1;"
      "mov.b64 %0, {low, high}; }"
      : "+d"(value)
      : "r"(next));
#else
  relay[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = relay[next];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return value;
}

// Whether `condition` holds in any lane.
INLINE bool in_any_lane(int condition, local real* relay) {
#if NVIDIA_PTX
  __asm__ volatile(
      "{ .reg .pred p; setp.ne.s32 p, %0, 0; vote.sync.any.pred p, p, -1; selp.s32 %0, 1, 0, p; }"
      : "+r"(condition));
#else
  relay[get_local_id(0)] = condition;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int lane = 0; lane < LANES; ++lane) condition |= relay[lane] != 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return condition;
}

#endif
