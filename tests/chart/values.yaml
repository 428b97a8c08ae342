# Every switch of the chart away from its default.
crds: {install: false}
watchNamespaces: [evals, "2027"]
rbac: {aggregate: false}
networkPolicy:
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
monitoring:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  rules: {enabled: true, labels: {release: prometheus}}
  dashboard: {enabled: true}
operator: {replicas: 2}
database: {existingSecret: outside, caSecret: outside-ca}
