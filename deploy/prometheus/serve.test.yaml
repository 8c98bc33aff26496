rule_files: [serve.rules.yaml]
evaluation_interval: 5m
tests:
  - name: the live run fails from the first hour on, and the replay is only under way
    interval: 5m
    input_series:
      - {series: 'darkfork_parity_pass_rate{job="a",source="live"}', values: 1x11 0.875x24}
      - {series: 'darkfork_parity_min_pass_rate{job="a",source="live"}', values: 0.99x36}
      - {series: 'darkfork_parity_verdict{job="a",source="live",verdict="fail"}', values: 0x11 1x24}
      - {series: 'darkfork_parity_pass_rate{job="a",source="replay"}', values: 0.5x36}
      - {series: 'darkfork_parity_min_pass_rate{job="a",source="replay"}', values: 0.99x36}
      - {series: 'darkfork_parity_verdict{job="a",source="replay",verdict="fail"}', values: 0x36}
    alert_rule_test:
      - {eval_time: 70m, alertname: DarkforkPassRateIsLow}
      - eval_time: 80m
        alertname: DarkforkPassRateIsLow
        exp_alerts:
          - exp_labels: {job: a, source: live, severity: info}
            exp_annotations:
              summary: Only 87.5% of the live run's clients pass.
              runbook: docs/operations.md#the-pass-rate-is-low

  - name: one route mostly fails, one seldom does, one is hardly used, and one was never compared
    interval: 5m
    input_series:
      - {series: 'darkfork_parity_failing_pairs{job="a",source="live",route="GET /a"}', values: 30x12}
      - {series: 'darkfork_parity_compared_pairs{job="a",source="live",route="GET /a"}', values: 40x12}
      - {series: 'darkfork_parity_failing_pairs{job="a",source="live",route="GET /b"}', values: 30x12}
      - {series: 'darkfork_parity_compared_pairs{job="a",source="live",route="GET /b"}', values: 4000x12}
      - {series: 'darkfork_parity_failing_pairs{job="a",source="live",route="GET /c"}', values: 2x12}
      - {series: 'darkfork_parity_compared_pairs{job="a",source="live",route="GET /c"}', values: 2x12}
      - {series: 'darkfork_parity_failing_pairs{job="a",source="live",route="GET /d"}', values: 0x12}
      - {series: 'darkfork_parity_compared_pairs{job="a",source="live",route="GET /d"}', values: 0x12}
    alert_rule_test:
      - eval_time: 30m
        alertname: DarkforkRouteIsFailing
        exp_alerts:
          - exp_labels: {job: a, source: live, route: GET /a, severity: info}
            exp_annotations:
              summary: 75% of the compared pairs of GET /a fail.
              runbook: docs/operations.md#the-pass-rate-is-low

  - name: one server takes ten minutes to start, and one loses its lake
    interval: 5m
    input_series:
      - {series: 'darkfork_lake_loading{job="slow"}', values: 1x2 0x20}
      - {series: 'darkfork_lake_unreadable{job="slow"}', values: 0x22}
      - {series: 'darkfork_lake_loading{job="denied"}', values: 0x22}
      - {series: 'darkfork_lake_unreadable{job="denied"}', values: 0x2 1x20}
    alert_rule_test:
      - {eval_time: 30m, alertname: DarkforkLakeIsNotRead}
      - eval_time: 1h
        alertname: DarkforkLakeIsNotRead
        exp_alerts:
          - exp_labels: {job: denied, severity: warning}
            exp_annotations:
              summary: The server cannot read its lake, so it has no verdict.
              runbook: docs/operations.md#the-live-report-is-stale

  - name: live pairs stop in one lake and go on in another, and a replay is weekly
    interval: 5m
    input_series:
      - {series: 'darkfork_parity_last_pair_timestamp_seconds{job="stopped",source="live"}', values: 0x600}
      - {series: 'darkfork_parity_last_pair_timestamp_seconds{job="well",source="live"}', values: 0+300x600}
      - {series: 'darkfork_parity_last_pair_timestamp_seconds{job="well",source="replay"}', values: 0x600}
    alert_rule_test:
      - {eval_time: 1h, alertname: DarkforkNoNewPairs}
      - eval_time: 90m
        alertname: DarkforkNoNewPairs
        exp_alerts:
          - exp_labels: {job: stopped, severity: warning}
            exp_annotations:
              summary: No live pair has reached the lake for over an hour.
              runbook: docs/operations.md#the-live-report-is-stale
      - {eval_time: 49h, alertname: DarkforkNoNewPairs}
