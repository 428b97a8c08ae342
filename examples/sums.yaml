# A solver with a calculator and a critic, on eight sums, three times each.
# The model is the one in scripted-model.yaml; for a real one, replace the `model` block.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata:
  name: solver-critic
spec:
  model:
    baseUrl: http://scripted-model:8000/v1
    name: scripted
    extraBody:
      script: {accuracy: 0.8, latencyMs: 400}
  agents:
    - name: solver
      prompt: Solve the task. Use the calculator for arithmetic.
      tools: [calculator]
    - name: critic
      prompt: Check the answer. Reply APPROVE when it is right.
  termination: {maxMessages: 8, approveText: APPROVE, approveBy: [critic]}
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata:
  name: sums
spec:
  team: solver-critic
  dataset:
    name: sums
    tasks:
      - {id: add-1, family: add, question: "What is 1847 + 2965?", answer: 4812}
      - {id: add-2, family: add, question: "What is 90210 + 31337?", answer: 121547}
      - {id: subtract-1, family: subtract, question: "What is 7003 - 4518?", answer: 2485}
      - {id: subtract-2, family: subtract, question: "What is 312 - 1290?", answer: -978}
      - {id: multiply-1, family: multiply, question: "What is 127 * 43?", answer: 5461}
      - {id: multiply-2, family: multiply, question: "What is (19 + 23) * 58?", answer: 2436}
      - {id: divide-1, family: divide, question: "What is 9792 / 32?", answer: 306}
      - {id: divide-2, family: divide, question: "What is 1001 / 8?", answer: 125.125}
  attempts: 3
  gate: {pass: 0.8, warn: 0.5}
  execution: {parallelism: 4}
