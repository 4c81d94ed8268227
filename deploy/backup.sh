#!/usr/bin/env bash
# Writes a data folder to stdout as a tar archive, whether or not a server is using it.
#
# A single server is stopped with SIGSTOP while its database is copied and its jobs' files are
# hard-linked. That fixes what a kill -9 would have left: the files only grow, and a server that
# starts cuts them to the lengths in its database. Workers go on computing meanwhile.
#
# The servers of a PostgreSQL store, which a flag or ORRERY_STORE names, are not stopped. They
# remove no file while this holds a lock in the database, so all that its dump names is linked.
set -euo pipefail
shopt -s nullglob

fail() {
  echo "orrery-backup: $1" >&2
  exit "${2:-1}"
}

# Status 1 says that a file grew while it was read.
write_archive() {
  local status=0
  tar -c --warning=no-file-changed --warning=no-file-shrank "$@" || status=$?
  ((status <= 1)) || fail "the archive is not complete"
}

# Moves any password from $store to the environment, where ps does not show it.
hide_password() {
  local password=
  if [[ $store =~ ^([a-z]+://[^:@/]*):([^@/]*)(@.*)$ ]]; then
    password=${BASH_REMATCH[2]} store=${BASH_REMATCH[1]}${BASH_REMATCH[3]}
  fi
  if [[ $store =~ ^(.*[?\&])password=([^\&]*)\&?(.*)$ ]]; then
    password=${BASH_REMATCH[2]} store=${BASH_REMATCH[1]}${BASH_REMATCH[3]}
  fi
  # An @ or a / in a password leaves pieces of it where libpq's messages would show them.
  [[ $store =~ ^postgres(ql)?://([^:@/]*@)?[^@?]*(\?.*)?$ ]] ||
    fail "name the store as postgresql://USER@HOST/DATABASE, in ORRERY_STORE or with --store" 2
  password=${password//\\/%5c}
  [[ -z $password ]] || printf -v PGPASSWORD %b "${password//%/\\x}"
  export PGPASSWORD
}

# Prints the first column of a query's one row, from the session that holds the locks.
ask() {
  local answer
  { echo "$1;" >&"$to_session" && read -r answer <&"$from_session"; } ||
    fail "the database does not answer, so there is no backup"
  echo "$answer"
}

back_up_shared_store() {
  hide_password
  command -v pg_dump >/dev/null || fail "pg_dump is missing; install postgresql-client"
  coproc psql -XqAtw -v ON_ERROR_STOP=1 -d "$store"
  exec {from_session}<&"${COPROC[0]}" {to_session}>&"${COPROC[1]}"
  # "ORRYBACK", as in server/jobs/postgres_schema.h. The next number keeps other backups out.
  local lock=$((0x4f5252594241434b)) answer tries
  answer=$(ask "SELECT id FROM orrery.store")
  [[ $answer == "$(<"$1/store-id")" ]] || fail "$1 is not the volume of that store" 2
  answer=$(ask "SELECT pg_try_advisory_lock($((lock + 1)))")
  [[ $answer == t ]] || fail "another backup of $1 is under way"
  stage=$(realpath -- "$1")/.backup
  rm -rf "$stage"
  trap 'rm -rf "$stage"' EXIT
  mkdir -m 0700 "$stage"

  ask "SELECT pg_advisory_lock($lock)" >/dev/null
  # The copy is a store of its own. Else its database would be accepted beside the original's
  # volume, and take newer jobs' files for leftovers. A script that is cut short commits nothing.
  ask "SELECT gen_random_uuid()" >"$stage/store-id"
  {
    echo "BEGIN;"
    pg_dump -w --no-owner --no-privileges --schema orrery -d "$store"
    echo "UPDATE orrery.store SET id = '$(<"$stage/store-id")'; COMMIT;"
  } >"$stage/jobs.sql"
  # Files that the dump does not name, such as those of a broken upload, can still vanish.
  for tries in 5 4 3 2 1 0; do
    cp -alf -- "$1/jobs" "$stage" && break
    ((tries > 0)) || fail "cannot link the jobs' files"
  done
  answer=$(ask "SELECT pg_advisory_unlock($lock)")
  [[ $answer == t ]] || fail "the lock in the database was lost; try again"

  chown --reference="$1/store-id" "$stage/store-id"
  # The id comes last, so that a server refuses what is left of an archive that was cut short.
  write_archive -C "$stage" jobs.sql jobs store-id
}

store=${ORRERY_STORE:-}
if [[ $# == 3 && $1 == --store ]]; then
  store=$2
  shift 2
elif [[ $# == 3 && $1 == --store-file ]]; then
  [[ -f $2 && -r $2 ]] || fail "--store-file must name a file that can be read" 2
  store=$(tr -d '[:space:]' <"$2")
  shift 2
fi
[[ $# == 1 && $1 != -* && ! -t 1 ]] ||
  fail "usage: orrery-backup [--store URL | --store-file FILE] DATA_DIR > FILE.tar" 2
if [[ -r $1/store-id ]]; then
  back_up_shared_store "$1"
  exit
fi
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
cd "$stage"
write_archive jobs jobs.db-* jobs.db
