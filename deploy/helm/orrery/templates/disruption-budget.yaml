{{- /* Draining nodes leaves the API up. A single pod gets no budget, which could only block a drain. */}}
{{- if gt (int (.Values.api.replicas | default .Values.servers.replicas)) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "orrery.name" . }}
  labels: {{- include "orrery.labels" . | nindent 4 }}
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "orrery.front" . | nindent 6 }}
{{- end }}
