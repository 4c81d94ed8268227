#!/usr/bin/env bash
# General relativity turns Mercury's perihelion by 43 arcseconds a century. This goes a century into
# the past, as easily as into the future.
set -euo pipefail
cat >mercury.csv <<'END'
name,mass,a,e,periapsis [deg],mean_anomaly
Sun,1
Mercury,1.66e-7,0.387098,0.20563,29,180
END

orrery run mercury.csv --elements heliocentric --units au/yr/Msun --integrator radau \
  --post-newtonian --t-end -99.95161 -o past.csv # 415 orbits.

awk -F, '/^#/ { next } !named++ { for (k = 1; k <= NF; k++) if ($k ~ /^periapsis/) at = k }
  END { printf "The perihelion gains %.1f arcseconds a century\n", (29 - $at) * 3600 / 0.9995161 }' \
  past.csv
