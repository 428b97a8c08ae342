{{- $name := include "evalyard.name" . }}
{{- $labels := include "evalyard.labels" (list . "operator") }}
{{- $selector := include "evalyard.selector" (list . "operator") }}
{{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080" }}
{{- $standby := gt (int .Values.operator.replicas) 1 }}
{{- if and .Values.database.caSecret (not .Values.database.existingSecret) }}
{{- fail "database.caSecret is for your own PostgreSQL; set database.existingSecret too" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  {{- if $standby }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- else }}
  # The old pod hands the lease back first, so the new one need not wait for it.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{- mergeOverwrite $scrape (.Values.operator.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "evalyard.pod" (list . .Values.operator) | nindent 6 }}
      {{- if $standby }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ include "evalyard.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [operator]
          env:
            {{- if .Values.database.existingSecret }}
            - name: EVALYARD_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.database.existingSecret | quote }}
                  key: {{ .Values.database.existingSecretKey | quote }}
            {{- else }}
            - name: EVALYARD_DATABASE_URL
              value: postgres://evalyard@{{ include "evalyard.postgres" . }}.{{ .Release.Namespace }}.svc:5432/evalyard
            - name: EVALYARD_PASSWORD_SECRET
              value: {{ include "evalyard.postgres" . }}
            {{- end }}
            {{- if .Values.database.caSecret }}
            - name: EVALYARD_DATABASE_CA
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.database.caSecret | quote }}
                  key: {{ .Values.database.caSecretKey | quote }}
            {{- end }}
            {{- with .Values.watchNamespaces }}
            - name: EVALYARD_WATCH_NAMESPACES
              value: {{ join "," . | quote }}
            {{- end }}
            - {name: EVALYARD_LEASE, value: {{ $name }}}
            - name: EVALYARD_REPLICA
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: EVALYARD_WORKER_IMAGE
              value: {{ include "evalyard.image" . | quote }}
            - name: EVALYARD_WORKER_PULL_POLICY
              value: {{ .Values.image.pullPolicy }}
            {{- with .Values.image.pullSecrets }}
            - name: EVALYARD_WORKER_PULL_SECRETS
              value: {{ join "," . | quote }}
            {{- end }}
            - name: RUST_LOG
              value: {{ .Values.operator.logLevel | quote }}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          securityContext: {{- include "evalyard.containerSecurity" . | nindent 12 }}
{{- if $standby }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  # No replica is ready while the database is down, which must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $selector | nindent 4 }}
  # Metrics matter most while the operator is not ready.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 8080, targetPort: http}
