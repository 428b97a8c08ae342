# For `promtool test rules`. Each case also has series that come close and must not fire.
rule_files: [../../charts/evalyard/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: more than a tenth and at least three of the runs crashed
    interval: 1m
    input_series:
      - {series: 'evalyard_batch_runs{namespace="n", batch="bad", state="crashed"}', values: 5x5}
      - {series: 'evalyard_batch_runs{namespace="n", batch="bad", state="completed"}', values: 15x5}
      - {series: 'evalyard_batch_runs{namespace="n", batch="bad", state="pending"}', values: 900x5}
      - {series: 'evalyard_batch_last_progress_timestamp_seconds{namespace="n", batch="bad"}', values: 0x5}
      - {series: 'evalyard_batch_runs{namespace="n", batch="large", state="crashed"}', values: 5x5}
      - {series: 'evalyard_batch_runs{namespace="n", batch="large", state="completed"}', values: 95x5}
      - {series: 'evalyard_batch_last_progress_timestamp_seconds{namespace="n", batch="large"}', values: 0x5}
      - {series: 'evalyard_batch_runs{namespace="n", batch="once", state="crashed"}', values: 1x5}
      - {series: 'evalyard_batch_last_progress_timestamp_seconds{namespace="n", batch="once"}', values: 0x5}
      - {series: 'evalyard_batch_runs{namespace="n", batch="old", state="crashed"}', values: 5x5}
      - {series: 'evalyard_batch_last_progress_timestamp_seconds{namespace="n", batch="old"}', values: -90000x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: EvalyardBatchCrashing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", batch: bad}
            exp_annotations: {summary: 25% of the ended runs of n/bad crashed}

  - name: a running batch does nothing, and a queued one is not stuck
    interval: 1m
    input_series:
      - {series: 'evalyard_batch_phase{namespace="n", batch="stuck", phase="Running"}', values: 1x40}
      - {series: 'evalyard_batch_last_progress_timestamp_seconds{namespace="n", batch="stuck"}', values: 0x40}
      - {series: 'evalyard_batch_runs{namespace="n", batch="stuck", state="running"}', values: 2x40}
      - {series: 'evalyard_batch_queued_jobs{namespace="n", batch="stuck"}', values: 3x40}
      - {series: 'evalyard_batch_phase{namespace="n", batch="queued", phase="Running"}', values: 1x40}
      - {series: 'evalyard_batch_last_progress_timestamp_seconds{namespace="n", batch="queued"}', values: 0x40}
      - {series: 'evalyard_batch_runs{namespace="n", batch="queued", state="running"}', values: 0x40}
      - {series: 'evalyard_batch_runs{namespace="n", batch="queued", state="pending"}', values: 9x40}
      - {series: 'evalyard_batch_queued_jobs{namespace="n", batch="queued"}', values: 3x40}
      - {series: 'evalyard_batch_phase{namespace="n", batch="busy", phase="Running"}', values: 1x40}
      - {series: 'evalyard_batch_last_progress_timestamp_seconds{namespace="n", batch="busy"}', values: 0+60x40}
      - {series: 'evalyard_batch_phase{namespace="n", batch="done", phase="Completed"}', values: 1x40}
      - {series: 'evalyard_batch_last_progress_timestamp_seconds{namespace="n", batch="done"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 25m, alertname: EvalyardBatchNoProgress}
      - eval_time: 35m
        alertname: EvalyardBatchNoProgress
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", batch: stuck}
            exp_annotations: {summary: No run of n/stuck has done anything for half an hour}

  - name: a block outlasts a change of leader
    interval: 1m
    input_series:
      - {series: 'evalyard_batch_blocked{namespace="n", batch="b", reason="ModelUnavailable", pod="one"}', values: 1x2 stale}
      - {series: 'evalyard_batch_blocked{namespace="n", batch="b", reason="ModelUnavailable", pod="two"}', values: _x3 1x5}
      - {series: 'evalyard_campaign_blocked{namespace="n", campaign="c", reason="TeamInvalid"}', values: 1x8}
    alert_rule_test:
      - {eval_time: 4m, alertname: EvalyardBatchBlocked}
      - eval_time: 6m
        alertname: EvalyardBatchBlocked
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", batch: b, reason: ModelUnavailable}
            exp_annotations: {summary: n/b is blocked by ModelUnavailable; kubectl describe says what to do}
      - eval_time: 6m
        alertname: EvalyardCampaignBlocked
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", campaign: c, reason: TeamInvalid}
            exp_annotations: {summary: n/c is blocked by TeamInvalid; kubectl describe says what to do}

  - name: a budget is nearly spent before the work is done
    interval: 1m
    input_series:
      - {series: 'evalyard_batch_budget_used_ratio{namespace="n", batch="b"}', values: 0.5 0.95}
      - {series: 'evalyard_batch_budget_used_ratio{namespace="n", batch="done"}', values: 0.99 0.99}
      - {series: 'evalyard_batch_phase{namespace="n", batch="done", phase="Completed"}', values: 1 1}
      - {series: 'evalyard_campaign_budget_used_ratio{namespace="n", campaign="c"}', values: 0.89 0.9}
    alert_rule_test:
      - {eval_time: 0m, alertname: EvalyardBudgetNearlySpent}
      - eval_time: 1m
        alertname: EvalyardBudgetNearlySpent
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", batch: b}
            exp_annotations: {summary: n/b has spent 95% of its budget and is not finished}
          - exp_labels: {severity: warning, namespace: "n", campaign: c}
            exp_annotations: {summary: n/c has spent 90% of its budget and is not finished}

  - name: the third WARN and the first HARD-FAIL
    interval: 1m
    input_series:
      - {series: 'evalyard_profile_streak{namespace="n", profile="p", scope="s", verdict="WARN"}', values: 2 3}
      - {series: 'evalyard_profile_streak{namespace="n", profile="q", scope="s", verdict="HARD-FAIL"}', values: 1 stale}
      - {series: 'evalyard_profile_streak{namespace="n", profile="r", scope="s", verdict="PASS"}', values: 5 6}
    alert_rule_test:
      - {eval_time: 0m, alertname: EvalyardWarnStreak}
      - eval_time: 1m
        alertname: EvalyardWarnStreak
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", profile: p, scope: s}
            exp_annotations: {summary: The last 3 batches of p in n were WARN}
      - eval_time: 0m
        alertname: EvalyardHardFail
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", profile: q, scope: s}
            exp_annotations: {summary: The latest batch of q in n is a HARD-FAIL}
      - {eval_time: 1m, alertname: EvalyardHardFail}

  - name: only a standby is left, and the database is out
    interval: 1m
    input_series:
      - {series: 'evalyard_leader{pod="one"}', values: 1x2 stale}
      - {series: 'evalyard_leader{pod="two"}', values: 0x10}
      - {series: 'evalyard_database_up{namespace="system", pod="two"}', values: 1x4 0x5}
    alert_rule_test:
      - {eval_time: 6m, alertname: EvalyardOperatorDown}
      - {eval_time: 6m, alertname: EvalyardDatabaseDown}
      - eval_time: 9m
        alertname: EvalyardOperatorDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Evalyard operator leads, so no batch gets new workers"}
      - eval_time: 9m
        alertname: EvalyardDatabaseDown
        exp_alerts:
          - exp_labels: {severity: critical, namespace: system}
            exp_annotations: {summary: The Evalyard operator cannot reach its database}
