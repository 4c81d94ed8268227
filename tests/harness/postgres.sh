#!/usr/bin/env bash
# postgres.sh FOLDER [OPTION..] becomes a PostgreSQL server that keeps its data and its socket in
# FOLDER, and ends with its parent. The user `orrery` needs a password only over TCP: "test secret".
set -euo pipefail
folder=$1
shift
cd "$folder"

# Debian keeps the server's programs off the PATH.
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH
run=(setpriv --pdeathsig QUIT)
if ((EUID == 0)); then # PostgreSQL refuses to run as root.
  chown -R nobody .
  run+=(--reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi

if [[ ! -d data ]]; then
  echo 'test secret' >password
  chmod a+r password
  "${run[@]}" initdb -D data -U orrery --pwfile password --auth-local trust \
    --auth-host scram-sha-256 --no-locale --no-sync >/dev/null
fi
exec "${run[@]}" postgres -D data -k "$folder" -c listen_addresses= "$@"
