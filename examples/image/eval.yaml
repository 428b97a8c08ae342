# A model that can see reads bar charts. An attached image is sent with the question, so no tool is needed.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: chart-reader}
spec:
  model: {baseUrl: "http://localhost:8000/v1", name: qwen3-vl-8b}
  agents:
    - name: reader
      prompt: Look at the chart, and answer with the letter of one option.
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: charts}
spec:
  team: chart-reader
  dataset: {name: charts, path: questions.jsonl}
  scoring: {scorer: Choice}
