#!/usr/bin/env bash
# Planetary embryos that are packed too closely scatter and merge. Their radii are 30 times too large,
# as is usual, to hurry it on.
set -euo pipefail
embryos=40 years=1e4
[[ ${ORRERY_EXAMPLE_SMALL:-0} == 1 ]] && embryos=10 years=300

awk -v count=$embryos 'BEGIN {
  print "mass,radius,a,e,inc [deg],node,periapsis,mean_anomaly\n1,0.00465"
  for (i = 0; i < count; i++)
    printf "3e-7,7e-4,%.3f,0.01,0.2,%d,%d,%d\n", 0.8 + 0.01 * i, 360 * rand(), 360 * rand(), 360 * rand()
}' >embryos.csv

orrery run embryos.csv --elements heliocentric --units au/yr/Msun --integrator radau \
  --collisions merge --t-end $years --events impacts.csv -o planets.csv
cat impacts.csv
