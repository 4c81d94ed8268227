#!/bin/sh
# Starts the server with a container's defaults. The arguments come later, so they win.
# None of these flags settles access: without one that does, the server refuses to start.
exec orrery-server \
  --listen=0.0.0.0:50051 \
  --metrics-listen="0.0.0.0:${ORRERY_METRICS_PORT:-9464}" --allow-public-metrics \
  --data-dir=/var/lib/orrery/data \
  --devices="${ORRERY_DEVICES:-all}" \
  "$@"
