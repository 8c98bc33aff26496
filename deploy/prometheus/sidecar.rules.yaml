# Alerts on the sidecars' /metrics. They take each Prometheus job for one service.
# Only DarkforkProductionIsFailing means that clients are hurt.
groups:
  - name: darkfork-sidecar
    rules:
      - alert: DarkforkProductionIsFailing
        # Other programs export a metric of this name too, hence the last line.
        expr: |
          sum by (job) (rate(http_server_request_duration_seconds_count{error_type!=""}[5m]))
            / sum by (job) (rate(http_server_request_duration_seconds_count[5m])) > 0.05
          and on (job) darkfork_requests_total
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of clients' requests get a 5xx or no answer.
          runbook: docs/operations.md#production-is-failing

      - alert: DarkforkPairsAreDropped
        expr: |
          sum by (job) (increase(darkfork_requests_total{outcome="dropped"}[10m])) > 0
          or sum by (job) (increase(darkfork_firehose_records_total{outcome="damaged"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Pairs were lost, which can leave the run inconclusive.
          runbook: docs/operations.md#pairs-are-dropped

      - alert: DarkforkFirehoseIsDown
        expr: max by (job) (darkfork_spool_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Records have waited over 5 minutes for Firehose.
          runbook: docs/operations.md#firehose-is-down

      - alert: DarkforkSpoolIsFilling
        expr: max by (job) (darkfork_spool_size_bytes) > 0.8 * 2^30 # of the default spool_size
        labels: {severity: warning}
        annotations:
          summary: A spool is over 80% full. Once it is full, new pairs are dropped.
          runbook: docs/operations.md#the-spool-is-full

      - alert: DarkforkBreakerIsOpen
        expr: max by (job, leg) (darkfork_breaker_open) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.leg }} path is down, so its answers are not compared.
          runbook: docs/operations.md#the-breaker-is-open

      - alert: DarkforkLegsAreShed
        expr: |
          sum by (job) (rate(darkfork_leg_failures_total{leg="test", failure="shed"}[5m]))
            / sum by (job) (rate(darkfork_requests_total{outcome!="not_forked"}[5m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of test legs are shed, most likely because the test path is slow.
          runbook: docs/operations.md#legs-are-shed

      - alert: DarkforkPairsAreShed
        expr: |
          sum by (job) (rate(darkfork_pairs_shed_total[5m]))
            / sum by (job) (rate(darkfork_requests_total{outcome!="not_forked"}[5m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of pairs have no room under max_held, so they are not compared.
          runbook: docs/operations.md#legs-are-shed

      - alert: DarkforkConfigIsStale
        expr: max by (job) (darkfork_config_stale) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A sidecar does not run with its config as that now stands.
          runbook: docs/operations.md#the-config-is-stale

      - alert: DarkforkTestLeadsToProduction
        expr: sum by (job) (increase(darkfork_leg_failures_total{leg="test", failure="same_as_prod"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The test URL leads to production, so the run cannot pass.
          runbook: docs/proxy.md#a-test-url-that-leads-to-production
