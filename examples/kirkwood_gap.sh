#!/usr/bin/env bash
# Asteroids that go round three times while Jupiter goes once, at 2.50 au, are pumped to large
# eccentricities. They are massless, so a million cost a million times one.
set -euo pipefail
asteroids=100000 years=1e5
[[ ${ORRERY_EXAMPLE_SMALL:-0} == 1 ]] && asteroids=100 years=1e4

awk -v count=$asteroids 'BEGIN {
  print "mass,a,e,periapsis [deg],mean_anomaly\n1\n9.548e-4,5.203,0.048,0,0"
  for (i = 0; i < count; i++)
    printf "0,%.8f,0.15,%d,%d\n", 2.4 + 0.2 * (i + 0.5) / count, 360 * rand(), 360 * rand()
}' >belt.csv

orrery run belt.csv --elements heliocentric --units au/yr/Msun --integrator wh --t-end $years \
  -o later.csv

echo "first a   largest e"
awk -F, -v count=$asteroids '/^#/ { next } !named++ { for (k = 1; k <= NF; k++) at[$k] = k; next }
  $at["mass"] == 0 { bin = int(10 * (i++) / count); if ($at["e"] > most[bin]) most[bin] = $at["e"] }
  END { for (bin = 0; bin < 10; bin++) printf "%7.2f %11.2f\n", 2.41 + 0.02 * bin, most[bin] }' \
  later.csv
