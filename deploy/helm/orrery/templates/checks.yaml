{{- /* Refuses values with which pods would never start, or would put jobs at risk. */}}
{{- $access := .Values.access }}
{{- if not .Values.image.repository }}
  {{- fail "set image.repository to where you pushed the image of deploy/container/Dockerfile" }}
{{- end }}
{{- if not .Values.store.secret }}
  {{- if or (gt (int .Values.servers.replicas) 1) .Values.api.replicas }}
    {{- fail "SQLite allows one server; for servers.replicas above 1 or api.replicas, set store.secret to a Secret with a PostgreSQL URL" }}
  {{- end }}
{{- end }}
{{- if or $access.usersSecret $access.clientCaSecret }}
  {{- if $access.allowUnauthenticated }}
    {{- fail "access.allowUnauthenticated contradicts access.usersSecret and access.clientCaSecret; unset it or them" }}
  {{- end }}
{{- else if not $access.allowUnauthenticated }}
  {{- fail "anyone could use or delete any job; set access.usersSecret or access.clientCaSecret, or accept that with access.allowUnauthenticated" }}
{{- end }}
{{- if not $access.tlsSecret }}
  {{- if $access.clientCaSecret }}
    {{- fail "access.clientCaSecret needs access.tlsSecret" }}
  {{- end }}
  {{- if and $access.usersSecret (not $access.allowPlaintextTokens) }}
    {{- fail "tokens would cross the network in the clear; set access.tlsSecret, or access.allowPlaintextTokens if a mesh or a proxy encrypts them" }}
  {{- end }}
{{- end }}
{{- range $kind := list "requests" "limits" }}
  {{- if hasKey (get ($.Values.servers.resources | default dict) $kind | default dict) $.Values.servers.gpuResource }}
    {{- fail "ask for GPUs with servers.gpus, not in servers.resources" }}
  {{- end }}
{{- end }}

{{- /* The probes, mounts and grace period depend on these flags. */}}
{{- $values := dict
  "--listen" "service.port" "--metrics-listen" "monitoring" "--data-dir" "volume"
  "--devices" "servers.gpus" "--shutdown-timeout" "checkpointSeconds"
  "--store" "store.secret" "--store-file" "store.secret" "--users-file" "access.usersSecret"
  "--tls-cert" "access.tlsSecret" "--tls-key" "access.tlsSecret" "--tls-client-ca" "access.clientCaSecret" }}
{{- range .Values.flags }}
  {{- $flag := splitList "=" . | first | replace "_" "-" }}
  {{- with get $values $flag }}
    {{- fail (printf "the chart sets %s; take it out of flags, and use %s" $flag .) }}
  {{- end }}
{{- end }}
