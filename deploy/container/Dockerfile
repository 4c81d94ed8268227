# Orrery's server and command line, for NVIDIA GPUs and CPUs. From the project's root:
#
#   docker build -f deploy/container/Dockerfile -t orrery .
ARG BASE=debian:12-slim

FROM ${BASE} AS toolchain
WORKDIR /src
COPY dev .
RUN ./dev toolchain

FROM toolchain AS compile
COPY CMakeLists.txt .
COPY cmake cmake
COPY base base
COPY proto proto
COPY kernels kernels
COPY client client
COPY server server
RUN cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF \
 && ninja -C build -j "$(nproc)" orrery orrery-server

# The programs, and the names of the packages that hold the libraries which they link.
FROM compile AS programs
RUN install -s -D -t /out/bin build/bin/orrery build/bin/orrery-server \
 && objdump -p /out/bin/* | awk '$1 == "NEEDED" { print "*-linux-gnu/" $2 }' \
    | xargs dpkg-query -S > /out/owners \
 && cut -d: -f1 /out/owners | sort -u > /out/packages

FROM ${BASE}
# Debian packages of OpenCL drivers. NVIDIA's is mounted by its container toolkit instead.
ARG DRIVERS=pocl-opencl-icd
COPY --from=programs /out/packages /usr/local/share/orrery/packages
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive xargs -a /usr/local/share/orrery/packages \
      apt-get install -y -qq --no-install-recommends libpq5 tini ${DRIVERS} \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && mkdir -p /etc/OpenCL/vendors \
 && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd \
 && groupadd --gid 10001 orrery \
 && useradd --uid 10001 --gid orrery --home-dir /var/lib/orrery --shell /usr/sbin/nologin orrery \
 && install -d -o orrery -g orrery -m 0700 /var/lib/orrery
COPY --from=programs /out/bin /usr/local/bin
COPY deploy/backup.sh /usr/local/bin/orrery-backup
COPY deploy/container/entrypoint.sh /usr/local/bin/orrery-entrypoint
COPY deploy/container/health.sh /usr/local/bin/orrery-health

# Drivers keep compiled kernels under HOME, so all writes go to the one volume.
ENV HOME=/var/lib/orrery \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    ORRERY_SERVER=127.0.0.1:50051
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/orrery
VOLUME /var/lib/orrery
EXPOSE 50051 9464
HEALTHCHECK --interval=15s --timeout=5s --start-period=2m CMD ["orrery-health"]
# tini passes SIGTERM on, and reaps the compilers that a killed worker leaves behind.
ENTRYPOINT ["tini", "--", "orrery-entrypoint"]
