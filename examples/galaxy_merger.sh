#!/usr/bin/env bash
# Two disc galaxies of 10^12 suns each fall together on a parabola, throw out tidal tails, and
# merge, as in Toomre and Toomre (1972) and Barnes (1988). Plot the rows of type 2 to see the stars.
set -euo pipefail
bodies=60000 halo=1.0 disc=0.4 # Softenings in kpc. The unit of time is 0.978 Gyr.
[[ ${ORRERY_EXAMPLE_SMALL:-0} == 1 ]] && bodies=300 halo=8 disc=6

orrery run --model two-galaxies --n $bodies --units gadget --model-mass 200 --model-length 20 \
  --pericentre 0.75 --separation 10 --inclination 60 \
  --type-softening 1=$halo,2=$disc --time-steps individual --accuracy 5e-3 --dt 0.01 --t-end 3 \
  --structure --frames 15 --diagnostics merger.csv -o 'galaxies{frame}.csv'

# Until they merge, the radius about one galaxy that holds half of all the mass reaches the other.
awk -F, 'NR == 1 { for (k = 1; k <= NF; k++) at[$k] = k; print "  Gyr  r50/kpc  2K/|W|"; next }
  { printf "%5.2f %8.1f %7.2f\n", 0.978 * $at["time"], $at["r50"], $at["virial_ratio"] }' merger.csv
