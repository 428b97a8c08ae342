{{- if not .Values.database.existingSecret }}
{{- $name := include "evalyard.postgres" . }}
{{- $labels := include "evalyard.labels" (list . "postgres") }}
{{- $selector := include "evalyard.selector" (list . "postgres") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
data: {{- (.Files.Glob "files/postgres-*.sh").AsConfig | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      # No version label, so that upgrading Evalyard does not restart the database.
      labels: {{- $selector | nindent 8 }}
      {{- with .Values.postgres.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      {{- include "evalyard.pod" (list . .Values.postgres) | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: {{ .Values.postgres.image | quote }}
          command: [sh, /scripts/postgres-start.sh]
          {{- with .Values.postgres.settings }}
          args:
            {{- range $setting, $value := . }}
            {{- /* As JSON, a large number stays clear of exponent notation. */}}
            - {{ printf "--%s=%s" $setting (kindIs "string" $value | ternary $value (toJson $value)) | quote }}
            {{- end }}
          {{- end }}
          env:
            - {name: PGHOST, value: /tmp}
            - {name: PGUSER, value: evalyard}
            - {name: PGDATABASE, value: evalyard}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec: {command: [sh, /scripts/postgres-ready.sh]}
            periodSeconds: 3
            timeoutSeconds: 10
            failureThreshold: 10
          # On SIGTERM, PostgreSQL would wait for every client to leave.
          lifecycle:
            preStop:
              exec: {command: [sh, -c, kill -INT 1]}
          resources: {{- toYaml .Values.postgres.resources | nindent 12 }}
          securityContext: {{- include "evalyard.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scripts, mountPath: /scripts}
            - {name: secret, mountPath: /secret}
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: scripts, configMap: {name: {{ $name }}}}
        # The operator creates this Secret, and the pod waits for it.
        - {name: secret, secret: {secretName: {{ $name }}}}
        # Parallel queries outgrow a container's default of 64 MB.
        - {name: shm, emptyDir: {medium: Memory}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.postgres.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.postgres.storage.size }}}
{{- end }}
