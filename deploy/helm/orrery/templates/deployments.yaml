{{- range $component := list "servers" "api" }}
{{- $replicas := int (get $.Values $component).replicas }}
{{- if or $replicas (eq $component "servers") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "orrery.name" $ }}-{{ $component }}
  labels:
    {{- include "orrery.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
spec:
  replicas: {{ $replicas }}
  strategy:
    {{- if not $.Values.store.secret }}
    # A second server would be refused the data folder.
    type: Recreate
    {{- else if eq $component "servers" }}
    # An extra pod could wait for ever for a free GPU.
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "orrery.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "orrery.selector" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
        {{- with $.Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with $.Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec: {{- include "orrery.pod" (dict "root" $ "component" $component) | nindent 6 }}
{{- end }}
{{- end }}
