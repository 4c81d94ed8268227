#!/usr/bin/env bash
# A loose globular cluster, much like Palomar 5, is drawn out into two tails by the Milky Way.
# Plot x against y of stream.csv to see them.
set -euo pipefail
stars=4096 duration=2000 # The unit of time is 0.978 Myr.
[[ ${ORRERY_EXAMPLE_SMALL:-0} == 1 ]] && stars=300 duration=400

orrery forces --model king --king-w0 3 --n $stars --units pc/km/s/Msun \
  --model-mass 2e4 --model-length 20 --fields mass,position,velocity -o cluster.csv

# Put it at the apocentre of an inclined orbit, 16 kpc out.
awk -F, -v OFS=, -v CONVFMT=%.17g 'NR > 1 { $2 += 16000; $6 += 100; $7 += 60 } 1' \
  cluster.csv >orbiting.csv

orrery run orbiting.csv --potential milky-way --t-end $duration --dt 0.5 --softening 2 \
  --structure --frames 10 --diagnostics mass_loss.csv -o stream.csv

awk -F, 'NR == 1 { for (k = 1; k <= NF; k++) at[$k] = k; print "   Myr   kpc  bound Msun"; next }
  { printf "%6.0f %5.1f %11.0f\n", 0.978 * $at["time"],
      sqrt($at["centre_x"]^2 + $at["centre_y"]^2 + $at["centre_z"]^2) / 1000, $at["bound_mass"] }' \
  mass_loss.csv
