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

operator:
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
