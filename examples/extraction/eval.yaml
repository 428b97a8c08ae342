# One agent turns an email into JSON, which is compared with the gold field by field.
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: extractor}
spec:
  model: {baseUrl: "http://localhost:8000/v1", name: qwen3-32b}
  taskTemplate: "This email arrived on {{ labels.received }}:\n\n{{ question }}"
  agents:
    - name: extractor
      prompt: |
        Extract the table booking from the email. Your answer is JSON of this shape, with null for what is not said:
        {"name": "Jo Bloggs", "guests": 2, "when": {"date": "2026-01-31", "time": "19:30"}}
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: bookings}
spec:
  team: extractor
  dataset:
    name: bookings
    path: emails.jsonl
    fields: {question: email, answer: booking}
  scoring: {scorer: Json}
