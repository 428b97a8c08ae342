# Two teams on two settings of the model in scripted-model.yaml: four batches, each compared with the lone solver.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata:
  name: solo
spec:
  model: {baseUrl: "http://scripted-model:8000/v1", name: scripted}
  agents:
    - {name: solver, prompt: Solve the task., tools: [calculator]}
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata:
  name: checked
spec:
  model: {baseUrl: "http://scripted-model:8000/v1", name: scripted}
  agents:
    - {name: solver, prompt: Solve the task., tools: [calculator]}
    - {name: critic, prompt: Check the answer. Reply APPROVE when it is right.}
  termination: {maxMessages: 8, approveText: APPROVE, approveBy: [critic]}
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalCampaign
metadata:
  name: strategies
spec:
  matrix:
    teams: [solo, checked]
    models:
      - {alias: strong, extraBody: {script: {accuracy: 0.9}}}
      - {alias: weak, extraBody: {script: {accuracy: 0.5}}}
  baseline: {cell: {team: solo}}
  budget: {tokens: 100000}
  template:
    attempts: 3
    execution: {mode: Pooled}
    dataset:
      name: sums
      tasks:
        - {question: "What is 1847 + 2965?", answer: 4812}
        - {question: "What is 7003 - 4518?", answer: 2485}
        - {question: "What is 127 * 43?", answer: 5461}
        - {question: "What is 9792 / 32?", answer: 306}
        - {question: "What is 90210 + 31337?", answer: 121547}
        - {question: "What is (19 + 23) * 58?", answer: 2436}
