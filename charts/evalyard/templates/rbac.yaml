{{- $name := include "evalyard.name" . }}
{{- $labels := include "evalyard.labels" (list . "operator") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
{{- /* The same rights either way: in the whole cluster, or in each watched namespace. */}}
{{- $kind := empty .Values.watchNamespaces | ternary "ClusterRole" "Role" }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [evalyard.dev]
    resources: [evalteams, evalbatches, evalcampaigns]
    verbs: [get, list, watch]
  - apiGroups: [evalyard.dev]
    resources: [evalteams/status, evalbatches/status, evalcampaigns/status]
    verbs: [patch]
  # The cells of campaigns.
  - apiGroups: [evalyard.dev]
    resources: [evalbatches]
    verbs: [create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch, create, delete]
  # To say why a pod cannot start.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # To say why a Job has no pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # Datasets and prompts.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # Each namespace's database credentials. Server-side apply names its object, so even create is limited.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [evalyard-database]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-self
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  {{- if not .Values.database.existingSecret }}
  # The operator makes the bundled database's password, because a chart that did would render differently each time.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "evalyard.postgres" . }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-self
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-self}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
