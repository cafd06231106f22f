# Every `onomast serve` of a store reports the same figures, so the rules take their max, never their sum.
groups:
  - name: onomast
    rules:
      - alert: OnomastDown
        expr: max(up{job="onomast"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No `onomast serve` answers, or it cannot reach the store.
          runbook: docs/runbook.md#onomastdown

      - alert: OnomastBrokerDown
        expr: max(onomast_brokers_down) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The coordinator cannot use Redis, so no work is handed out.
          runbook: docs/runbook.md#onomastbrokerdown

      - alert: OnomastJobStalled
        expr: max(onomast_job_idle_seconds) > 600
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A running job has finished no work for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#onomastjobstalled

      - alert: OnomastNoWorkers
        expr: max by (queue) (onomast_queue_unserved) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.queue }} queue has work that no live worker can take.
          runbook: docs/runbook.md#onomastnoworkers

      - alert: OnomastDeadLetters
        expr: max(onomast_dead_letters) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Documents that could not be linked: {{ $value }}."
          runbook: docs/runbook.md#onomastdeadletters

      - alert: OnomastLookupsFailing
        expr: |
          sum(max by (outcome) (rate(onomast_lookups_total{outcome!~"suggested|no_suggestion"}[5m])))
            / sum(max by (outcome) (rate(onomast_lookups_total[5m]))) > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of web lookups fail."
          runbook: docs/runbook.md#onomastlookupsfailing
