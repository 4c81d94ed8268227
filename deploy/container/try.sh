#!/usr/bin/env bash
# Runs an image as compose.yaml confines it, but with no network: a job is backed up and stopped
# in mid-run, and must end with the bits of an unbroken run, both there and from the backup.
# It also uses each part that needs a library of its own.
set -euo pipefail
[[ $# == 2 ]] || {
  echo "usage: $0 docker|podman IMAGE" >&2
  exit 2
}
engine=$1 image=$2
first=orrery-try-$$ second=orrery-try-$$-restored
archive=$(mktemp)
confined=(--read-only --cap-drop=ALL --security-opt=no-new-privileges --network=none --pull=never)
[[ $engine != podman ]] || confined+=(--read-only-tmpfs=false)
job=(--model plummer --n 8192 --t-end 1 --dt 0.002 --softening 0.02 --frames 50)

clean_up() {
  local name
  for name in "$first" "$second"; do
    "$engine" rm -f "$name" &>/dev/null || true
    "$engine" volume rm "$name" &>/dev/null || true
  done
  rm -f "$archive"
}
trap clean_up EXIT

fail() {
  echo "FAILED: $1" >&2
  "$engine" logs "$first" >&2 || true
  exit 1
}

# expect WHAT WANTED COMMAND..
expect() {
  local got
  got=$("${@:3}") || fail "$1"
  [[ $got == "$2" ]] || fail "$1: got '$got', not '$2'"
  echo "ok: $1"
}

eventually() {
  local deadline=$((SECONDS + 300))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || fail "still waiting for: $*"
    sleep 0.2
  done
}

status_of() { "$@" &>/dev/null && echo 0 || echo $?; }
inside() { "$engine" exec "$@"; }
under_way() { inside "$first" orrery fetch "$id" --frame 2 -o early.csv; }

start() {
  "$engine" run -d --name "$1" "${confined[@]}" -v "$1:/var/lib/orrery" "$image" \
    --allow-unauthenticated >/dev/null
  eventually inside "$1" orrery-health
}

# result CONTAINER JOB
result() {
  inside "$1" sh -c "orrery -q wait $2 >/dev/null && orrery -q fetch $2 -o $2.csv >/dev/null &&
                     sha256sum < $2.csv"
}

expect "it refuses to serve until access is settled" 2 \
  status_of "$engine" run --rm "${confined[@]}" "$image"
expect "it refuses to take the CPU for a missing GPU" 1 status_of \
  "$engine" run --rm "${confined[@]}" -e ORRERY_DEVICES=gpu "$image" --allow-unauthenticated
said=$("$engine" run --rm "${confined[@]}" "$image" --allow-unauthenticated --devices=none \
  --store='postgresql://orrery@/orrery?host=/var/lib/orrery/absent' 2>&1) || true
[[ $said == *"that the database is running"* ]] || fail "it tries PostgreSQL: $said"
echo "ok: it tries PostgreSQL"

start "$first"
if [[ $engine == podman ]]; then
  expect "the image's health check passes" 0 status_of podman healthcheck run "$first"
fi
expect "it is not root" 10001 inside "$first" id -u
expect "not even /tmp takes writes" 1 status_of inside "$first" touch /tmp/file
id=$(inside "$first" orrery -q submit "${job[@]}")
unbroken=$(result "$first" "$id")
expect "a body passes through HDF5" "1 2 3 4 5 6 7" inside "$first" sh -c \
  "echo 1 2 3 4 5 6 7 > a.txt && { orrery convert a.txt b.hdf5 && orrery convert b.hdf5 c.txt; } \
   >/dev/null 2>&1 && tail -n 1 c.txt | cut -d ' ' -f 2-8"
expect "it draws a labelled picture" PNG inside "$first" sh -c \
  "orrery -q render $id -o picture.png >/dev/null && head -c 4 picture.png | tail -c 3"

id=$(inside "$first" orrery -q submit "${job[@]}")
eventually under_way
inside "$first" orrery-backup data >"$archive"
"$engine" stop -t 40 "$first" >/dev/null
expect "SIGTERM stops it cleanly" 0 "$engine" inspect -f '{{.State.ExitCode}}' "$first"
expect "the job was checkpointed" 0 status_of "$engine" run --rm "${confined[@]}" \
  -v "$first:/var/lib/orrery" --entrypoint sh "$image" -c "ls data/jobs/$id/checkpoint-*"
"$engine" rm "$first" >/dev/null
start "$first"
expect "a new container finishes the job with the same bits" "$unbroken" result "$first" "$id"

"$engine" run --rm -i "${confined[@]}" -v "$second:/var/lib/orrery" --entrypoint tar "$image" \
  -x --one-top-level=data <"$archive"
start "$second"
expect "so does one on the restored backup" "$unbroken" result "$second" "$id"
