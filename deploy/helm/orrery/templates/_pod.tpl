{{/* A server's pod, for a dict of the chart's `root` and a `component`: servers or api. */}}
{{- define "orrery.pod" -}}
{{- $values := .root.Values }}
{{- $own := get $values .component }}
{{- $access := $values.access }}
{{- $gpus := int $own.gpus }}
{{- $devices := ternary "none" (ternary "gpu" "cpu" (gt $gpus 0)) (eq .component "api") }}
{{- $secrets := dict "store" $values.store.secret "tls" $access.tlsSecret "users" $access.usersSecret "client-ca" $access.clientCaSecret }}
{{- $resources := deepCopy ($own.resources | default dict) }}
{{- $tolerations := $own.tolerations | default list }}
{{- if $gpus }}
  {{- $request := dict $own.gpuResource $gpus }}
  {{- $resources = mergeOverwrite $resources (dict "requests" $request "limits" $request) }}
  {{- $tolerations = append $tolerations (dict "key" $own.gpuResource "operator" "Exists" "effect" "NoSchedule") }}
{{- end -}}
automountServiceAccountToken: false
# The Service orrery-metrics would set ORRERY_METRICS_PORT, which the image reads, to a URL.
enableServiceLinks: false
terminationGracePeriodSeconds: {{ add $values.checkpointSeconds 15 }}
securityContext: {{ toJson $values.podSecurityContext }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key := list "runtimeClassName" "priorityClassName" "nodeSelector" }}
{{- with get $own $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- with $tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- if $own.affinity }}
affinity: {{ toJson $own.affinity }}
{{- else if eq .component "api" }}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {{- include "orrery.front" .root | nindent 14 }}
{{- end }}
containers:
  - name: orrery
    image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    # The image's entry point gives the ports and the data folder.
    args:
      - --devices={{ $devices }}
      - --shutdown-timeout={{ int $values.checkpointSeconds }}s
      - --log-format=json
      {{- if $values.store.secret }}
      - {{ print "--store-file=/etc/orrery/store/" $values.store.key | quote }}
      - --server-name=$(POD_NAME)
      {{- end }}
      {{- if $access.tlsSecret }}
      - --tls-cert=/etc/orrery/tls/tls.crt
      - --tls-key=/etc/orrery/tls/tls.key
      {{- end }}
      {{- if $access.clientCaSecret }}
      - --tls-client-ca=/etc/orrery/client-ca/ca.crt
      {{- end }}
      {{- if $access.usersSecret }}
      - --users-file=/etc/orrery/users/users.json
      {{- end }}
      {{- if $access.allowPlaintextTokens }}
      - --allow-plaintext-tokens
      {{- end }}
      {{- if $access.allowUnauthenticated }}
      - --allow-unauthenticated
      {{- end }}
      {{- range $values.flags }}
      - {{ quote . }}
      {{- end }}
    env:
      - name: POD_NAME
        valueFrom: {fieldRef: {fieldPath: metadata.name}}
      # Keeps the drivers' caches of compiled kernels off a shared volume.
      - name: HOME
        value: /var/cache/orrery
      {{- if eq $devices "cpu" }}
      # PoCL would start a thread for each of the node's cores, whatever the pod's share.
      {{- $share := ternary "limits.cpu" "requests.cpu" (or (hasKey ($resources.limits | default dict) "cpu") (not (hasKey ($resources.requests | default dict) "cpu"))) }}
      - name: POCL_MAX_PTHREAD_COUNT
        valueFrom: {resourceFieldRef: {resource: {{ $share }}}}
      {{- end }}
      {{- range $values.env }}
      - {{ toJson . }}
      {{- end }}
    ports:
      - {name: grpc, containerPort: 50051}
      - {name: metrics, containerPort: 9464}
    {{- /* The kubelet's gRPC probe has no TLS. orrery-health reads the same verdict from /metrics. */}}
    {{- $health := ternary "grpc: {port: 50051}" "exec: {command: [orrery-health]}" (empty $access.tlsSecret) }}
    # Listing the devices and testing them may each take --start-timeout, 2 minutes.
    startupProbe:
      {{ $health }}
      periodSeconds: 2
      timeoutSeconds: 5
      failureThreshold: 150
    readinessProbe:
      {{ $health }}
      periodSeconds: 5
      timeoutSeconds: 5
      failureThreshold: 2
    # Not health: a restart does not mend a database, and would end jobs that can outlast its fault.
    livenessProbe:
      httpGet: {port: metrics, path: /metrics}
      periodSeconds: 20
      timeoutSeconds: 10
      failureThreshold: 6
    # So that `kubectl describe` shows why a server refused to start.
    terminationMessagePolicy: FallbackToLogsOnError
    resources: {{ toJson $resources }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    # No subPath, with which a changed Secret would never reach the server.
    volumeMounts:
      - {name: data, mountPath: /var/lib/orrery}
      - {name: cache, mountPath: /var/cache/orrery}
      {{- range $name, $secret := $secrets }}
      {{- if $secret }}
      - {name: {{ $name }}, mountPath: /etc/orrery/{{ $name }}, readOnly: true}
      {{- end }}
      {{- end }}
volumes:
  - name: data
    persistentVolumeClaim:
      claimName: {{ $values.volume.existingClaim | default (include "orrery.name" .root) | quote }}
  - name: cache
    emptyDir: {}
  {{- range $name, $secret := $secrets }}
  {{- if $secret }}
  - name: {{ $name }}
    # Mode 0440: libpq refuses a key that others can read.
    secret: {secretName: {{ quote $secret }}, defaultMode: 288}
  {{- end }}
  {{- end }}
{{- end }}
