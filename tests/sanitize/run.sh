#!/usr/bin/env bash
# run.sh address|thread [PYTEST ARG..] builds with that sanitizer, in build/KIND, and runs the tests
# on it. It fails if one does, or if any process leaves a report in build/KIND/reports.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

kind=${1:-}
case $kind in
  address) flags="-fsanitize=address,undefined,float-cast-overflow -D_GLIBCXX_ASSERTIONS" ;;
  thread) flags="-fsanitize=thread" ;;
  *)
    echo "usage: ./dev sanitize address|thread [PYTEST ARG..]" >&2
    exit 2
    ;;
esac
shift
folder=$PWD/build/$kind

cmake -S . -B "$folder" -G Ninja -DCMAKE_BUILD_TYPE="$kind" \
  -DCMAKE_CXX_FLAGS="-O1 -g1 -DNDEBUG $flags" >/dev/null
ninja -C "$folder" -j "$(nproc)"
# Python cannot load a library that needs a sanitizer. The same code is in `orrery`.
cp -p build/bin/liborrery-formats.so "$folder/bin/"

rm -rf "$folder/reports"
mkdir "$folder/reports"
log=log_path=$folder/reports/report
# Tests crash workers on purpose, and drivers free nothing as they exit.
export ASAN_OPTIONS=$log:handle_segv=0:detect_leaks=0:quarantine_size_mb=16
export UBSAN_OPTIONS=$log:print_stacktrace=1
export TSAN_OPTIONS=$log:handle_segv=0:exitcode=0:suppressions=$PWD/tests/sanitize/threads.supp

status=0
(($#)) || ctest --test-dir "$folder" --output-on-failure -j "$(nproc)" || status=1
ORRERY_BIN=$folder/bin PATH=$PWD/build/tools/bin:$PATH \
  .venv/bin/pytest -n 2 --dist loadfile -m "not unsanitized" "$@" || status=1
if compgen -G "$folder/reports/*" >/dev/null; then
  grep -rh -e '^SUMMARY' -e 'runtime error' "$folder/reports" | sort | uniq -c
  echo "sanitize: the reports are in $folder/reports" >&2
  status=1
fi
exit $status
