{{- if not .Values.volume.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "orrery.name" . }}
  labels: {{- include "orrery.labels" . | nindent 4 }}
  annotations:
    # Uninstalling deletes no job.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ if .Values.store.secret }}ReadWriteMany{{ else }}ReadWriteOnce{{ end }}]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.volume.size }}}
{{- end }}
