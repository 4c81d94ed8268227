#!/usr/bin/env bash
# Burrau's problem: masses 3, 4 and 5 fall from the corners of a right triangle. After many close
# encounters the lightest is thrown out, as Szebehely and Peters found in 1967.
set -euo pipefail
cat >triangle.csv <<'END'
id,mass,x,y,z,vx,vy,vz
3,3,1,3,0,0,0,0
4,4,-2,-1,0,0,0,0
5,5,1,-1,0,0,0,0
END

orrery run triangle.csv --integrator radau --t-end 70 --encounter-distance 0.005 \
  --escape-distance 15 --events events.csv
cat events.csv
