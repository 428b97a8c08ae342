# Two teams that differ only in what they are told about their tool, and so in promptBundleHash.
# The second batch is judged against the first. A real comparison needs many more tasks.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: sparse}
spec:
  model: {baseUrl: "http://localhost:8000/v1", name: qwen3-32b}
  agents:
    - {name: solver, prompt: Solve the task., tools: [calculator]}
  tools:
    - {name: calculator, description: Does maths.}
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: rich}
spec:
  model: {baseUrl: "http://localhost:8000/v1", name: qwen3-32b}
  agents:
    - {name: solver, prompt: Solve the task., tools: [calculator]}
  tools:
    - name: calculator
      description: >-
        Works out one arithmetic expression exactly, however large the numbers. Use it for every calculation, even
        one that looks easy. It has + - * /, ^ for powers, % for remainders, n! and sqrt(x). Write numbers without
        separators or units, as in (1200 * 1.05^3) / 12.
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: sparse}
spec:
  team: sparse
  dataset: {name: word-problems, path: problems.csv}
  scoring: {scorer: Numeric, tolerance: 0.01}
  attempts: 2
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: rich}
spec:
  team: rich
  dataset: {name: word-problems, path: problems.csv}
  scoring: {scorer: Numeric, tolerance: 0.01}
  attempts: 2
  gate: {baseline: sparse}
