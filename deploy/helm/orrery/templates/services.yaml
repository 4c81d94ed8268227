apiVersion: v1
kind: Service
metadata:
  name: {{ include "orrery.name" . }}
  labels: {{- include "orrery.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "orrery.front" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.port }}
      targetPort: grpc
      appProtocol: {{ if .Values.access.tlsSecret }}tls{{ else }}kubernetes.io/h2c{{ end }}
---
# Apart, so that a load balancer never publishes /metrics, which has no authentication.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "orrery.name" . }}-metrics
  labels:
    {{- include "orrery.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  # The alerts need an unhealthy server's metrics most.
  publishNotReadyAddresses: true
  selector: {{- include "orrery.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
