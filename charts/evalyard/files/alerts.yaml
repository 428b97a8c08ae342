# A Prometheus rule file. Each rule drops the labels of the operator's pod, so that a new leader restarts no alert.
groups:
  - name: evalyard-batches
    rules:
      - alert: EvalyardBatchCrashing
        expr: |
          (max by (namespace, batch) (evalyard_batch_runs{state="crashed"}) >= 3)
            / sum by (namespace, batch) (max by (namespace, batch, state) (evalyard_batch_runs{state=~"completed|crashed"}))
            > 0.1
          and on (namespace, batch) (time() - evalyard_batch_last_progress_timestamp_seconds < 86400)
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the ended runs of {{ $labels.namespace }}/{{ $labels.batch }} crashed"

      - alert: EvalyardBatchNoProgress
        expr: |
          time() - max by (namespace, batch) (evalyard_batch_last_progress_timestamp_seconds) > 900
          and on (namespace, batch) evalyard_batch_phase{phase="Running"}
          unless on (namespace, batch) (
            evalyard_batch_queued_jobs > 0 and on (namespace, batch) evalyard_batch_runs{state="running"} == 0
          )
          unless on (namespace, batch) sum by (namespace, batch) (evalyard_batch_runs{state=~"pending|running"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No run of {{ $labels.namespace }}/{{ $labels.batch }} has done anything for half an hour"

      - alert: EvalyardBatchBlocked
        expr: max by (namespace, batch, reason) (evalyard_batch_blocked)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.batch }} is blocked by {{ $labels.reason }}; kubectl describe says what to do"

      - alert: EvalyardCampaignBlocked
        expr: max by (namespace, campaign, reason) (evalyard_campaign_blocked)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.campaign }} is blocked by {{ $labels.reason }}; kubectl describe says what to do"

      - alert: EvalyardBudgetNearlySpent
        expr: |
          max by (namespace, batch) (evalyard_batch_budget_used_ratio) >= 0.9
            unless on (namespace, batch) evalyard_batch_phase{phase="Completed"}
          or
          max by (namespace, campaign) (evalyard_campaign_budget_used_ratio) >= 0.9
            unless on (namespace, campaign) evalyard_campaign_phase{phase="Completed"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.batch }}{{ $labels.campaign }} has spent {{ $value | humanizePercentage }} of its budget and is not finished"

  - name: evalyard-verdicts
    rules:
      - alert: EvalyardWarnStreak
        expr: max by (namespace, profile, scope) (evalyard_profile_streak{verdict="WARN"}) >= 3
        labels: {severity: warning}
        annotations:
          summary: "The last {{ $value }} batches of {{ $labels.profile }} in {{ $labels.namespace }} were WARN"

      - alert: EvalyardHardFail
        expr: max by (namespace, profile, scope) (evalyard_profile_streak{verdict="HARD-FAIL"})
        labels: {severity: critical}
        annotations:
          summary: "The latest batch of {{ $labels.profile }} in {{ $labels.namespace }} is a HARD-FAIL"

  - name: evalyard-operator
    rules:
      - alert: EvalyardOperatorDown
        expr: absent(evalyard_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Evalyard operator leads, so no batch gets new workers

      - alert: EvalyardDatabaseDown
        expr: max by (namespace) (evalyard_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The Evalyard operator cannot reach its database
