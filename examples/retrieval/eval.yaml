# A pipeline: one agent finds passages and another answers from them. A third searches for itself, and sends back
# an answer that the documents do not support.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: retrieval-pipeline}
spec:
  model: {baseUrl: "http://localhost:8000/v1", name: qwen3-32b}
  topology: Graph
  graph:
    edges:
      - {from: researcher, to: writer}
  agents:
    - name: researcher
      prompt: >-
        Find the passages that answer the question, and quote them with their titles. One passage often names what
        to search for next.
      tools: [search_documents]
    - name: writer
      prompt: Answer in as few words as possible, from the quoted passages alone.
    - name: checker
      prompt: Search the documents yourself, and judge whether they support the writer's answer.
      tools: [search_documents]
      evaluator: {mode: gate, threshold: 0.7, maxRevisions: 1}
  answer: {from: [writer]}
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: islands}
spec:
  team: retrieval-pipeline
  dataset: {name: islands, path: questions.jsonl, corpus: corpus.jsonl}
  scoring: {scorer: HotpotQa}
