{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "evalyard.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "evalyard.labels" (list . "operator") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "evalyard.selector" (list . "operator") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- if not .Values.database.existingSecret }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "evalyard.postgres" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "evalyard.labels" (list . "postgres") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "evalyard.selector" (list . "postgres") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 5432, protocol: TCP}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: evalyard}
        # Workers and loaders.
        - podSelector:
            matchLabels: {app.kubernetes.io/name: evalyard}
          {{- with .Values.watchNamespaces }}
          namespaceSelector:
            matchExpressions:
              - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
          {{- else }}
          namespaceSelector: {}
          {{- end }}
        {{- with .Values.networkPolicy.databaseFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
