#!/usr/bin/env bash
# Core collapse of a star cluster. Encounters carry heat outwards, so the core shrinks until a hard
# binary forms, after 10 to 20 relaxation times. That binary then drives the whole cluster apart.
set -euo pipefail

stars=512
if [[ ${ORRERY_EXAMPLE_SMALL:-} == 1 ]]; then stars=64; fi
# Spitzer's half-mass relaxation time; the half-mass radius is 0.77.
relaxation=$(awk -v n="$stars" 'BEGIN { print 0.138 * n * 0.77 ^ 1.5 / log(0.11 * n) }')
end=$(awk -v t="$relaxation" 'BEGIN { print 25 * t }')

orrery run --model plummer --n "$stars" --seed 1 --integrator hermite --t-end "$end" --frames 25 \
  --structure --diagnostics cluster.csv

awk -F, -v relaxation="$relaxation" '
  NR == 1 {
    for (i = 1; i <= NF; ++i) at[$i] = i
    print "t/t_rh  radius of 5%  of 50%  bound mass  energy error"
    next
  }
  NR == 2 { first = $at["energy"] }
  {
    printf "%6.0f %13.3f %7.3f %11.3f %13.1e\n", $at["time"] / relaxation, $at["r5"], $at["r50"],
      $at["bound_mass"], $at["energy"] / first - 1
  }' cluster.csv
