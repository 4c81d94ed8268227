apiVersion: v2
name: orrery
description: N-body jobs on a pool of GPUs, served over gRPC
version: 0.1.0
appVersion: 0.1.0
# For gRPC probes.
kubeVersion: ">=1.27.0-0"
