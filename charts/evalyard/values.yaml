# One image serves as the operator and as its workers.
image:
  repository: evalyard
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. Workers look for the same names in each batch's namespace.
  pullSecrets: []

crds:
  # Install and upgrade the CRDs with the release. Uninstalling always keeps them.
  install: true

# Serve only these namespaces, with a Role in each and no ClusterRole. They must exist. Empty means all.
watchNamespaces: []

rbac:
  # Let Kubernetes' own view, edit and admin roles reach teams, batches and campaigns.
  aggregate: true

networkPolicy:
  # Only Evalyard's pods may reach the bundled database, and nothing may reach the operator but on its metrics port.
  enabled: true
  # More NetworkPolicy peers that may reach the database, such as a Grafana that reads it.
  databaseFrom: []
  # The peers that may scrape the operator. Empty means any.
  metricsFrom: []

monitoring:
  # These two need the CRDs of the Prometheus Operator. Give them the labels that your Prometheus selects by.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  rules:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

operator:
  # One leads. The others stand by, and take over within 20 seconds.
  replicas: 1
  # A level, or a filter in the syntax of RUST_LOG.
  logLevel: info
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

database:
  # A Secret in the release's namespace with the URL of your own PostgreSQL (15 or later).
  # When it is set, the chart brings no PostgreSQL.
  existingSecret: ""
  existingSecretKey: url
  # A Secret in the release's namespace with the CA that signed that server's certificate.
  # The operator and all workers then verify the server.
  caSecret: ""
  caSecretKey: ca.crt

# The bundled database.
postgres:
  # A data folder belongs to one major version: change that only with a dump and restore.
  image: postgres:17-bookworm
  storage:
    size: 10Gi
    # The cluster's default class when empty.
    className: ""
  # Server settings, by their names in postgresql.conf.
  settings:
    max_connections: 200
    shared_buffers: 256MB
  resources:
    requests: {cpu: 100m, memory: 512Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
