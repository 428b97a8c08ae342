# Evalyard from its chart, and a folder of teams and campaigns. Replace the repositories and the image.
# docs/gitops.md says how to install health.lua.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: evalyard, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/evalyard.git
    targetRevision: main
    path: charts/evalyard
    helm:
      valuesObject:
        image: {repository: registry.example.com/evalyard}
        operator: {replicas: 2}
  destination: {server: "https://kubernetes.default.svc", namespace: evalyard-system}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: evals, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.com/agents.git
    targetRevision: main
    path: evals
  destination: {server: "https://kubernetes.default.svc", namespace: evals}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    # The CRDs may not be there yet.
    retry: {limit: 10}
