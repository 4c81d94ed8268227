# docs/kubernetes.md explains these. Every Secret is one that you make, so no value holds a password.

image:
  # Required: where you pushed the image that deploy/container/Dockerfile builds.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The pods that compute.
servers:
  # More than one needs store.secret.
  replicas: 1
  # For each pod. With 0 it computes on its CPUs.
  gpus: 1
  gpuResource: nvidia.com/gpu
  runtimeClassName: ""
  resources:
    requests: {cpu: 1, memory: 2Gi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Pods with no device. If there are any, they take all calls. They need store.secret.
api:
  replicas: 0
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  # Default: apart from each other, where there is room.
  affinity: {}

store:
  # A Secret with a postgresql:// URL. With none, the one server uses SQLite.
  secret: ""
  key: uri

volume:
  # A claim of your own, in place of the next two.
  existingClaim: ""
  size: 100Gi
  # Default: the cluster's. With store.secret it must offer ReadWriteMany.
  storageClass: ""

# Who may call has no default: set usersSecret, clientCaSecret or allowUnauthenticated.
access:
  # With tls.crt and tls.key.
  tlsSecret: ""
  # With users.json, as `orrery-server add-token` writes it.
  usersSecret: ""
  # With ca.crt, for mutual TLS.
  clientCaSecret: ""
  # For tokens behind a mesh or a proxy that encrypts.
  allowPlaintextTokens: false
  # Makes whoever can reach a pod an administrator.
  allowUnauthenticated: false

service:
  type: ClusterIP
  port: 50051
  annotations: {}

# How long a stopping server may take over checkpoints. Its pod's grace period is 15 s more.
checkpointSeconds: 60

# More of the server's flags, such as --expire-after=720h.
flags: []
env: []
podAnnotations: {}
podLabels: {}

# The image's user. It must own the volume's files, also for servers outside the cluster.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# A ServiceMonitor and a PrometheusRule, for the Prometheus Operator.
monitoring:
  enabled: false
  alerts: true
  # Those by which your Prometheus selects them.
  labels: {}

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  datasourceUid: prometheus
  labels: {grafana_dashboard: "1"}
