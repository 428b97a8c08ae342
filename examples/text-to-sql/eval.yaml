# An analyst writes a query, and may try it first. It passes if it gives the same rows as the gold query.
# library.sqlite is made with: sqlite3 library.sqlite < library.sql
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: analyst}
spec:
  model: {baseUrl: "http://localhost:8000/v1", name: qwen3-32b}
  agents:
    - name: analyst
      prompt: >-
        Write one SQLite query that answers the question, and try it before you answer. Your answer is the query
        itself, not its result.
      tools: [sql]
---
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: library}
spec:
  team: analyst
  dataset:
    name: library
    path: questions.jsonl
    fields:
      question: "The database has these tables:\n\n{{ schema }}\n\n{{ question }}"
      answer: query
      database: database
  scoring: {scorer: Sql}
