# A coder who can run Python in the sandbox, on tasks in HumanEval's format. Tests that it never sees grade its code.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: coder}
spec:
  model: {baseUrl: "http://localhost:8000/v1", name: qwen3-32b}
  agents:
    - name: coder
      prompt: Write the function, and run it on a few cases of your own before you answer.
      tools: [python]
  sandbox: {timeout: 20s}
  termination: {maxToolRounds: 6}
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: functions}
spec:
  team: coder
  dataset: {name: functions, path: problems.jsonl, format: HumanEval}
