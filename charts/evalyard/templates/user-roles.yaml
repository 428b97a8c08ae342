{{- if .Values.rbac.aggregate }}
{{- /* Kubernetes' admin role takes in edit, and edit takes in view. */}}
{{- $roles := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
{{- range $role, $verbs := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "evalyard.name" $ }}-{{ $role }}
  labels:
    {{- include "evalyard.labels" (list $ "roles") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [evalyard.dev]
    resources: [evalteams, evalbatches, evalcampaigns]
    verbs: [{{ $verbs }}]
{{- end }}
{{- end }}
