#!/usr/bin/env bash
# Builds the image `orrery` with buildah, which needs no daemon, and then runs try.sh on it.
#
#   build.sh              on Debian's own base image
#   build.sh --bootstrap  on a root that debootstrap makes, where no image can be pulled; needs root
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# Only Docker's format keeps the health check.
build=(buildah build --format=docker --layers --network=host -f deploy/container/Dockerfile)

bootstrap() {
  local root container
  root=$(mktemp -d)
  debootstrap --variant=minbase bookworm "$root" >/dev/null
  chmod 0755 "$root"
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*
  container=$(buildah from scratch)
  buildah add -q "$container" "$root" /
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "$container"
  buildah commit -q --rm --format=docker "$container" "$1"
  rm -rf --one-file-system "$root"
}

case $* in
  "") ;;
  --bootstrap)
    base=localhost/orrery-base
    buildah inspect --type=image "$base" &>/dev/null || bootstrap "$base"
    build+=(--build-arg "BASE=$base" --pull-never)
    ;;
  *)
    echo "usage: $0 [--bootstrap]" >&2
    exit 2
    ;;
esac

"${build[@]}" --target toolchain .
# Compiling takes turns with ./dev build. The other steps come from the cache of layers.
mkdir -p build
flock -o build/.lock "${build[@]}" --target compile .
"${build[@]}" --tag orrery .
deploy/container/try.sh podman localhost/orrery
