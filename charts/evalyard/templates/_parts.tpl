{{/* Short enough for the suffixes that this chart and a StatefulSet add. */}}
{{- define "evalyard.name" -}}
{{- contains "evalyard" .Release.Name | ternary .Release.Name (printf "%s-evalyard" .Release.Name) | trunc 43 | trimSuffix "-" -}}
{{- end }}

{{/* The name of the bundled database's StatefulSet, Service, ConfigMap and Secret. */}}
{{- define "evalyard.postgres" -}}
{{ include "evalyard.name" . }}-postgres
{{- end }}

{{- define "evalyard.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* This and the next take (list $ COMPONENT). */}}
{{- define "evalyard.selector" -}}
app.kubernetes.io/name: evalyard
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "evalyard.labels" -}}
{{ include "evalyard.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* What both pods have in common. Takes (list $ VALUES-OF-THE-COMPONENT). */}}
{{- define "evalyard.pod" -}}
enableServiceLinks: false
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick (last .) "nodeSelector" "tolerations" "affinity" }}
{{- with $value }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "evalyard.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}
