#!/usr/bin/env bash
# Builds the Linux wheel: the package, the server, the file formats, and every library they need.
# usage: build_wheel.sh FOLDER_OF_PROGRAMS TARGET_FOLDER
set -euo pipefail
programs=$(realpath "$1")
target=$(realpath -m "$2")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
PATH="$PWD/.venv/bin:$PATH"

plain=$(mktemp -d)
trap 'rm -rf "$plain"' EXIT
ORRERY_BUNDLE=$programs hatchling build --target wheel --directory "$plain" >/dev/null
auditwheel repair --wheel-dir "$target" "$plain"/*.whl
