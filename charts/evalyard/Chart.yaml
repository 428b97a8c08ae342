apiVersion: v2
name: evalyard
description: A Kubernetes operator that measures teams of LLM agents
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.31.0-0"
keywords: [llm, agents, evaluation]
annotations:
  artifacthub.io/license: Apache-2.0
