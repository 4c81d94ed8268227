// All that differs by vendor, each with its portable form beside it.
//
// Defines: NVIDIA_PTX (1 if inline PTX is allowed), LANES (32, the default, or 1).
#ifndef VENDOR_CL
#define VENDOR_CL

#include "real.cl"

#if defined(__AVX512F__) && REAL_BITS * WIDTH == 512
#define AVX512 1
#else
#define AVX512 0
#endif

// r2^(-1/2).
INLINE realv inverse_root(realv r2) {
#if NVIDIA_PTX && REAL_BITS == 32
  float y;  // 23 bits.
  __asm__("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(r2));
  return y;
#else
  return (real)1 / sqrt(r2);
#endif
}

#if NVIDIA_PTX
INLINE double rough_inverse_root(double r2) {
  double y;  // 20 bits.
  __asm__("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(r2));
  return y;
}
#endif

// r2^(-3/2). It is not finite if r2 is 0, or so small that the result overflows.
//
// Where the hardware's estimate y of r2^(-1/2) is too coarse, the result is
// y^3 (1 - e)^(-3/2) = y^3 (1 + 3/2 e + 15/8 e^2 + ...) with e = 1 - r2 y^2.
INLINE double inverse_cube64(double r2) {
#if NVIDIA_PTX
  const double y = rough_inverse_root(r2), y2 = y * y, y3 = y2 * y, e = fma(-r2, y2, 1.0);
  return fma(y3 * e, fma(e, 1.875, 1.5), y3);
#else
  return 1 / (r2 * sqrt(r2));
#endif
}

// The same in the program's own arithmetic.
INLINE realv inverse_cube(realv r2) {
#if NVIDIA_PTX && REAL_BITS == 32
  const float y = inverse_root(r2);
  return y * y * y;
#elif NVIDIA_PTX
  return inverse_cube64(r2);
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

// 1 / (r2 sqrt(r2)) with each operation correctly rounded, so that all devices agree. NVIDIA's own
// root and division branch, which keeps pairs from overlapping. This corrects estimates by their
// exact residuals (Markstein 1990), and is NaN rather than infinite at 0.
INLINE double inverse_cube_of(double r2) {
#if NVIDIA_PTX
  double y = rough_inverse_root(r2);
  const double e = fma(-r2, y * y, 1.0);
  y = fma(fma(e, 0.375, 0.5), y * e, y);
  const double rough = r2 * y, cube = r2 * fma(fma(-rough, rough, r2), y * 0.5, rough);
  double z = y * y * y;
  z = fma(z, fma(-cube, z, 1.0), z);
  return fma(z, fma(-cube, z, 1.0), z);
#else
  return 1 / (r2 * sqrt(r2));
#endif
}

// inverse_cube over CUBE_FACTOR. In float64 the series is then a completed square, at one operation
// less.
#if NVIDIA_PTX && REAL_BITS == 64
#define CUBE_FACTOR 1.875
INLINE double scaled_inverse_cube(double r2) {
  const double y = rough_inverse_root(r2), y2 = y * y, shifted = fma(-r2, y2, 1.4);
  return y2 * y * fma(shifted, shifted, 0.3733333333333334);
}
#else
#define CUBE_FACTOR 1
#define scaled_inverse_cube inverse_cube
#endif

// Of two numbers; either if one is NaN. A CPU's fmax is slow for its care of that.
INLINE realv larger(realv a, realv b) { return WIDTH == 1 ? fmax(a, b) : b > a ? b : a; }
INLINE realv smaller(realv a, realv b) { return WIDTH == 1 ? fmin(a, b) : b < a ? b : a; }

// The same value, which the compiler must keep in a register. NVIDIA's would sooner round a float64
// again in every turn of a loop.
INLINE real kept(real value) {
#if NVIDIA_PTX && REAL_BITS == 32
  __asm__ volatile("" : "+f"(value));
#endif
  return value;
}

// The functions below serve a work-group of LANES work-items, all of which must call them. `relay`
// is scratch space of LANES elements.
#ifndef LANES
#define LANES 32
#endif

INLINE void sync_lanes(void) {
#if LANES > 1
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// For a loop that calls them. With barriers in it, unrolling gains nothing and is slow to compile.
#if NVIDIA_PTX
#define UNROLL_TURNS(count) PRAGMA(unroll count)
#else
#define UNROLL_TURNS(count) PRAGMA(unroll 1)
#endif

// Returns the value of a later lane, around the ring. A work-group may be several such rings, each
// with its own relay.
INLINE real from_later_lane(real value, int distance, local real* relay) {
  const int next = (get_local_id(0) + distance) % LANES;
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
  relay[get_local_id(0) % LANES] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = relay[next];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return value;
}

INLINE real from_next_lane(real value, local real* relay) {
  return from_later_lane(value, 1, relay);
}

// The sum of `value` over the lanes up to and with this one, and over all.
typedef struct {
  uint through, total;
} Scan;

INLINE Scan scan_lanes(uint value, local uint* relay) {
  Scan scan = {value, value};
#if LANES > 1 && NVIDIA_PTX
#pragma unroll
  for (int step = 1; step < LANES; step *= 2) {
    __asm__ volatile(
        "{ .reg .pred p; .reg .b32 t; shfl.sync.up.b32 t|p, %0, %1, 0, -1; @p add.u32 %0, %0, t; }"
        : "+r"(scan.through)
        : "r"(step));
  }
  __asm__ volatile("shfl.sync.idx.b32 %0, %1, 31, 31, -1;" : "=r"(scan.total) : "r"(scan.through));
#elif LANES > 1
  relay[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  scan.through = scan.total = 0;
  for (int lane = 0; lane < LANES; ++lane) {
    scan.total += relay[lane];
    if (lane == get_local_id(0)) scan.through = scan.total;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return scan;
}

// In how many lanes `condition` holds.
INLINE int count_lanes(int condition, local uint* relay) {
#if LANES > 1 && NVIDIA_PTX
  __asm__ volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1; }"
                   : "+r"(condition));
  return popcount(condition);
#else
  return scan_lanes(condition != 0, relay).total;
#endif
}

// The sum of `value` over the lanes, with the same bits in each.
INLINE float sum_lanes(float value, local uint* relay) {
#if LANES > 1 && NVIDIA_PTX
#pragma unroll
  for (int step = 1; step < LANES; step *= 2) {
    float other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                     : "=f"(other)
                     : "f"(value), "r"(step));
    value += other;
  }
#elif LANES > 1
  relay[get_local_id(0)] = as_uint(value);
  barrier(CLK_LOCAL_MEM_FENCE);
  value = 0;
  for (int lane = 0; lane < LANES; ++lane) value += as_float(relay[lane]);
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return value;
}

#endif
