#!/usr/bin/env bash
# Where can a Saturn live outside a Jupiter? MEGNO is 2 on regular orbits, and grows on chaotic ones.
# Plot it from map.csv against the grid's two columns to see the resonances.
set -euo pipefail
side=200 years=1e5
[[ ${ORRERY_EXAMPLE_SMALL:-0} == 1 ]] && side=4 years=5e3

cat >giants.csv <<'END'
name,mass,a,e,mean_anomaly [deg]
Sun,1
Jupiter,9.548e-4,5.203,0.048,20
Saturn,2.859e-4,9.537,0.054,317
END

orrery run giants.csv --elements jacobi --units au/yr/Msun --integrator wh --t-end $years \
  --grid 2.a=7:11:$side --grid 2.e=0:0.4:$side --megno --encounter-distance 0.35 --outcomes map.csv
head -5 map.csv
