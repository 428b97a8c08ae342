{{- $name := include "evalyard.name" . }}
{{- $labels := include "evalyard.labels" (list . "operator") | fromYaml }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict (.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "evalyard.selector" (list $ "operator") | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .interval }}
      # A series' namespace is its batch's, not the operator's.
      honorLabels: true
{{- end }}
{{- end }}
{{- with .Values.monitoring.rules }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict (.labels | default dict) $labels | toYaml | nindent 4 }}
spec: {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge dict (.labels | default dict) $labels | toYaml | nindent 4 }}
data:
  evalyard.json: {{ $.Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}
