{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "orrery.name" . }}-dashboard
  labels:
    {{- include "orrery.labels" . | nindent 4 }}
    {{- with .Values.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  orrery.json: |
    {{- .Files.Get "files/dashboard.json" | replace "\"orrery-prometheus\"" (toJson .Values.dashboard.datasourceUid) | nindent 4 }}
{{- end }}
