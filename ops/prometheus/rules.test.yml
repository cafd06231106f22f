# promtool test rules rules.test.yml
rule_files:
  - rules.yml

tests:
  - name: a busy, healthy system raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="onomast"}', values: 1x20}
      - {series: onomast_brokers_down, values: 0x20}
      - {series: onomast_job_idle_seconds, values: 3x20}
      - {series: 'onomast_queue_unserved{queue="features"}', values: 0x20}
      - {series: onomast_dead_letters, values: 0x20}
      - {series: 'onomast_lookups_total{outcome="no_suggestion"}', values: 0+170x20}
      - {series: 'onomast_lookups_total{outcome="throttled"}', values: 0+10x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="onomast"}', values: 0x20}
      - {series: onomast_brokers_down, values: 1x20}
      - {series: onomast_job_idle_seconds, values: 0+60x20}
      - {series: 'onomast_queue_unserved{queue="features"}', values: 4x20}
      - {series: 'onomast_queue_unserved{queue="ranking"}', values: 0x20}
      - {series: onomast_dead_letters, values: 2x20}
      - {series: 'onomast_lookups_total{outcome="suggested"}', values: 0+1x20}
      - {series: 'onomast_lookups_total{outcome="network_error"}', values: 0+3x20}
    promql_expr_test:
      - expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="OnomastDown"}', value: 1}
          - {labels: '{alertname="OnomastBrokerDown"}', value: 1}
          - {labels: '{alertname="OnomastJobStalled"}', value: 1}
          - {labels: '{alertname="OnomastNoWorkers", queue="features"}', value: 1}
          - {labels: '{alertname="OnomastDeadLetters"}', value: 1}
          - {labels: '{alertname="OnomastLookupsFailing"}', value: 1}
