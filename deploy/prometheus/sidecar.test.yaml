# promtool test rules deploy/prometheus/*.test.yaml
# In each case the job "sick" is past the alert's bound, and "well" is short of it.
rule_files: [sidecar.rules.yaml]
tests:
  - name: production fails, and a program that is not darkfork is left alone
    interval: 1m
    input_series:
      - {series: 'http_server_request_duration_seconds_count{job="sick"}', values: 0+90x20}
      - {series: 'http_server_request_duration_seconds_count{job="sick",error_type="502"}', values: 0+10x20}
      - {series: 'darkfork_requests_total{job="sick",outcome="recorded"}', values: 0+100x20}
      - {series: 'http_server_request_duration_seconds_count{job="well"}', values: 0+96x20}
      - {series: 'http_server_request_duration_seconds_count{job="well",error_type="500"}', values: 0+4x20}
      - {series: 'darkfork_requests_total{job="well",outcome="recorded"}', values: 0+100x20}
      - {series: 'http_server_request_duration_seconds_count{job="other",error_type="500"}', values: 0+100x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: DarkforkProductionIsFailing}
      - eval_time: 10m
        alertname: DarkforkProductionIsFailing
        exp_alerts:
          - exp_labels: {job: sick, severity: critical}
            exp_annotations:
              summary: Over 5% of clients' requests get a 5xx or no answer.
              runbook: docs/operations.md#production-is-failing

  - name: one lost pair is told of, for ten minutes
    interval: 1m
    input_series:
      - {series: 'darkfork_requests_total{job="sick",outcome="dropped"}', values: 0 0 1x30}
      - {series: 'darkfork_firehose_records_total{job="torn",outcome="damaged"}', values: 0 0 1x30}
      - {series: 'darkfork_requests_total{job="well",outcome="dropped"}', values: 0x30}
      - {series: 'darkfork_requests_total{job="well",outcome="recorded"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 3m
        alertname: DarkforkPairsAreDropped
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations: &dropped
              summary: Pairs were lost, which can leave the run inconclusive.
              runbook: docs/operations.md#pairs-are-dropped
          - exp_labels: {job: torn, severity: warning}
            exp_annotations: *dropped
      - {eval_time: 15m, alertname: DarkforkPairsAreDropped}

  - name: an outage of Firehose, and then a spool that fills
    interval: 1m
    input_series:
      - {series: 'darkfork_spool_age_seconds{job="sick"}', values: 0+60x30}
      - {series: 'darkfork_spool_size_bytes{job="sick"}', values: 0+40000000x30}
      - {series: 'darkfork_spool_age_seconds{job="well"}', values: 5x30}
      - {series: 'darkfork_spool_size_bytes{job="well"}', values: 50000x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: DarkforkFirehoseIsDown}
      - eval_time: 12m
        alertname: DarkforkFirehoseIsDown
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: Records have waited over 5 minutes for Firehose.
              runbook: docs/operations.md#firehose-is-down
      - {eval_time: 21m, alertname: DarkforkSpoolIsFilling}
      - eval_time: 22m
        alertname: DarkforkSpoolIsFilling
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: A spool is over 80% full. Once it is full, new pairs are dropped.
              runbook: docs/operations.md#the-spool-is-full

  - name: a breaker stays open for longer than a deployment takes
    interval: 1m
    input_series:
      - {series: 'darkfork_breaker_open{job="sick",leg="test"}', values: 1x20}
      - {series: 'darkfork_breaker_open{job="well",leg="test"}', values: 1x10 0x10}
    alert_rule_test:
      - eval_time: 16m
        alertname: DarkforkBreakerIsOpen
        exp_alerts:
          - exp_labels: {job: sick, leg: test, severity: warning}
            exp_annotations:
              summary: The test path is down, so its answers are not compared.
              runbook: docs/operations.md#the-breaker-is-open

  - name: shed legs and pairs are a share of the forked requests alone
    interval: 1m
    input_series:
      - {series: 'darkfork_leg_failures_total{job="sick",leg="test",failure="shed"}', values: 0+20x20}
      - {series: 'darkfork_requests_total{job="sick",outcome="recorded"}', values: 0+1000x20}
      - {series: 'darkfork_requests_total{job="sick",outcome="not_forked"}', values: 0+9000x20}
      - {series: 'darkfork_pairs_shed_total{job="sick"}', values: 0+20x20}
      - {series: 'darkfork_pairs_shed_total{job="well"}', values: 0+5x20}
      - {series: 'darkfork_leg_failures_total{job="well",leg="test",failure="shed"}', values: 0+5x20}
      - {series: 'darkfork_requests_total{job="well",outcome="recorded"}', values: 0+1000x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: DarkforkLegsAreShed
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: Over 1% of test legs are shed, most likely because the test path is slow.
              runbook: docs/operations.md#legs-are-shed
      - eval_time: 18m
        alertname: DarkforkPairsAreShed
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: Over 1% of pairs have no room under max_held, so they are not compared.
              runbook: docs/operations.md#legs-are-shed

  - name: a config stays stale for longer than an edit takes to mend
    interval: 1m
    input_series:
      - {series: 'darkfork_config_stale{job="sick"}', values: 1x10}
      - {series: 'darkfork_config_stale{job="well"}', values: 1x3 0x7}
    alert_rule_test:
      - eval_time: 6m
        alertname: DarkforkConfigIsStale
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: A sidecar does not run with its config as that now stands.
              runbook: docs/operations.md#the-config-is-stale

  - name: one test leg that leads to production is enough
    interval: 1m
    input_series:
      - {series: 'darkfork_leg_failures_total{job="sick",leg="test",failure="same_as_prod"}', values: 0x3 1x3}
      - {series: 'darkfork_leg_failures_total{job="well",leg="test",failure="same_as_prod"}', values: 0x7}
    alert_rule_test:
      - eval_time: 6m
        alertname: DarkforkTestLeadsToProduction
        exp_alerts:
          - exp_labels: {job: sick, severity: warning}
            exp_annotations:
              summary: The test URL leads to production, so the run cannot pass.
              runbook: docs/proxy.md#a-test-url-that-leads-to-production
