#!/usr/bin/env bash
# Writes a data folder to stdout as a tar archive, whether or not a server is using it.
#
# The server is stopped with SIGSTOP while its database is copied and its jobs' files are
# hard-linked. That fixes what a kill -9 would have left: the files only grow, and a server that
# starts cuts them to the lengths in its database. Workers go on computing meanwhile.
set -euo pipefail
shopt -s nullglob

fail() {
  echo "orrery-backup: $1" >&2
  exit "${2:-1}"
}

[[ $# == 1 && $1 != -* && ! -t 1 ]] || fail "usage: orrery-backup DATA_DIR > FILE.tar" 2
[[ -r $1/jobs.db && -e $1/lock ]] ||
  fail "cannot read $1/jobs.db; name the server's --data-dir, and run as its user or as root" 2
CDPATH='' cd -- "$1"
exec 8<. 9<lock
flock -n 8 || fail "another backup of $1 is under way"

# Prints the id of the process that holds the folder's lock.
find_server() {
  local descriptor
  for descriptor in /proc/[0-9]*/fd/*; do
    if [[ $descriptor -ef lock ]] && grep -qs '^lock:' "${descriptor/fd/fdinfo}"; then
      cut -d/ -f3 <<<"$descriptor"
      return
    fi
  done
  return 1
}

# A thread finishes the write or the sync that it is in before it stops.
freeze() {
  kill -STOP "$server"
  local deadline=$((SECONDS + 60))
  while grep -qsP '^State:\t[^TtZX]' "/proc/$server"/task/*/status /dev/null; do
    ((SECONDS < deadline)) || fail "the server, process $server, does not stop; is its disk stuck?"
    sleep 0.002
  done
}

thaw() {
  [[ -z $server ]] || kill -CONT "$server"
  server=
}

server=
stage=$PWD/.backup
rm -rf "$stage"
trap 'thaw || true; rm -rf "$stage"' EXIT
mkdir -m 0700 "$stage"

# With no server, holding the lock keeps one from starting.
if ! flock -n 9; then
  server=$(find_server) ||
    fail "the server that uses $1 cannot be seen from here; run this in its container, or as root"
  freeze
fi
cp -a --reflink=auto jobs.db* "$stage"
cp -al jobs "$stage"
# Another server could have started on the folder if that one was killed meanwhile.
[[ -z $server || -e /proc/$server/exe ]] || fail "the server ended during the backup; try again"
thaw
exec 9<&-

# The database comes last, so that a server refuses what is left of an archive that was cut short.
# Status 1 says that a file grew while it was read.
cd "$stage"
status=0
tar -c --warning=no-file-changed --warning=no-file-shrank jobs jobs.db-* jobs.db || status=$?
((status <= 1)) || fail "the archive is not complete"
