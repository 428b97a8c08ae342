# A solver with tools and a critic who must approve, on tasks in GAIA's format.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: solver-and-critic}
spec:
  model: {baseUrl: "http://localhost:8000/v1", name: qwen3-32b}
  preamble: >-
    An answer is a number without units or separators, a few words, or a list of those with commas between them.
  agents:
    - name: solver
      prompt: Solve the task. Read any attached file before you use it, and leave all arithmetic to a tool.
      tools: [read_file, python, calculator]
    - name: critic
      prompt: >-
        Check the solver's answer against the task. If it is right, reply with the one word APPROVE.
        Otherwise say what is wrong.
      tools: [read_file, calculator]
  termination: {maxMessages: 9, approveText: APPROVE, approveBy: [critic]}
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: office}
spec:
  team: solver-and-critic
  dataset: {name: office, path: metadata.jsonl, format: Gaia}
