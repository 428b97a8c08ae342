# Evalyard from its chart, and a folder of teams and campaigns. Replace the repositories and the image.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: evalyard, namespace: flux-system}
spec:
  url: https://git.example.com/evalyard.git
  ref: {branch: main}
  interval: 10m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: evalyard, namespace: flux-system}
spec:
  releaseName: evalyard
  targetNamespace: evalyard-system
  install: {createNamespace: true}
  interval: 10m
  chart:
    spec:
      chart: charts/evalyard
      sourceRef: {kind: GitRepository, name: evalyard}
  values:
    image: {repository: registry.example.com/evalyard}
    operator: {replicas: 2}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: agents, namespace: flux-system}
spec:
  url: https://git.example.com/agents.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: evals, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: agents}
  # The folder also holds the Namespace.
  path: ./evals
  targetNamespace: evals
  prune: true
  interval: 10m
  # The CRDs may not be there yet.
  retryInterval: 1m
  # A campaign is Ready once it has finished, which may take all night.
  wait: false
