# With no cluster: pip install -r requirements.txt, start `evalyard scripted-model`, then evalyard run -f autogen.yaml
# On a cluster: build the Dockerfile, name your image, and give a baseUrl that pods can reach.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata:
  name: autogen
spec:
  topology: External
  external:
    image: evalyard-agents:1
    command: [python3, -m, autogen_wrapper]
  model:
    baseUrl: http://127.0.0.1:8000/v1
    name: scripted
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata:
  name: autogen
spec:
  team: autogen
  dataset:
    name: sums
    tasks:
      - {id: add, question: "What is 1847 + 2965?", answer: 4812}
      - {id: multiply, question: "What is 127 * 43?", answer: 5461}
