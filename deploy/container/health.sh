#!/usr/bin/env bash
# Succeeds while the server on this machine is healthy. It reads the metric that mirrors gRPC's
# health service, and so needs no certificate when the API does.
set -euo pipefail
port=${ORRERY_METRICS_PORT:-9464}

fail() {
  echo "$1"
  exit 1
}

{ exec 3<>"/dev/tcp/127.0.0.1/$port"; } 2>/dev/null || fail "nothing serves metrics on port $port"
printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
page=$(timeout 4 cat <&3) || fail "no answer on port $port"
grep -qx 'orrery_healthy 1' <<<"$page" || fail "not healthy; the server's log says why"
echo healthy
