{{/* Short enough for a suffix, within a Service's 63 characters. */}}
{{- define "orrery.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (hasPrefix "orrery" $name) }}{{ $name = print "orrery-" $name }}{{ end -}}
{{- $name | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "orrery.selector" -}}
app.kubernetes.io/name: orrery
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "orrery.labels" -}}
{{ include "orrery.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: orrery-{{ .Chart.Version }}
{{- end }}

{{/* Selects the pods that take calls. */}}
{{- define "orrery.front" -}}
{{ include "orrery.selector" . }}
app.kubernetes.io/component: {{ if .Values.api.replicas }}api{{ else }}servers{{ end }}
{{- end }}
