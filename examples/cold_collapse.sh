#!/usr/bin/env bash
# A uniform sphere at rest falls in on itself at the free-fall time, pi / sqrt(8) = 1.11, ejects
# part of its mass, and settles into equilibrium: the violent relaxation of Lynden-Bell (1967).
set -euo pipefail
bodies=16384 softening=0.01
[[ ${ORRERY_EXAMPLE_SMALL:-0} == 1 ]] && bodies=500 softening=0.03

orrery run --model sphere --virial-ratio 0 --n $bodies --softening $softening --dt 0.001 \
  --t-end 3.33 --structure --frames 15 --diagnostics collapse.csv

awk -F, 'NR == 1 { for (k = 1; k <= NF; k++) at[$k] = k; print "time    r10    r50  bound"; next }
  { printf "%4.2f %6.3f %6.3f %6.3f\n", $at["time"], $at["r10"], $at["r50"], $at["bound_mass"] }' \
  collapse.csv
