# A stand-in for a language model, for trying Evalyard with no key. It can only do sums.
apiVersion: v1
kind: Service
metadata:
  name: scripted-model
spec:
  selector: {app: scripted-model}
  ports: [{port: 8000}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scripted-model
spec:
  selector:
    matchLabels: {app: scripted-model}
  template:
    metadata:
      labels: {app: scripted-model}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: model
          image: evalyard:0.1.0 # the image that you gave the chart
          args: [scripted-model, --listen, "0.0.0.0:8000"]
          readinessProbe:
            httpGet: {path: /healthz, port: 8000}
            periodSeconds: 1
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
