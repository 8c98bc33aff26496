# Alerts on the /metrics of darkfork serve. They take each Prometheus job for one lake.
# What the new version would do is for the team that writes it, not for the pager.
groups:
  - name: darkfork-serve
    rules:
      - alert: DarkforkPassRateIsLow
        # Clients that are only inconclusive lower the rate too, as while a replay is under way.
        expr: |
          min by (job, source) (darkfork_parity_pass_rate < darkfork_parity_min_pass_rate)
          and on (job, source) darkfork_parity_verdict{verdict="fail"} == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of the {{ $labels.source }} run's clients pass.
          runbook: docs/operations.md#the-pass-rate-is-low

      - alert: DarkforkRouteIsFailing
        expr: |
          max by (job, source, route) (darkfork_parity_failing_pairs / darkfork_parity_compared_pairs) > 0.5
          and on (job, source, route) darkfork_parity_failing_pairs >= 10
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the compared pairs of {{ $labels.route }} fail.'
          runbook: docs/operations.md#the-pass-rate-is-low

      - alert: DarkforkLakeIsNotRead
        expr: max by (job) (darkfork_lake_unreadable + darkfork_lake_loading) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The server cannot read its lake, so it has no verdict.
          runbook: docs/operations.md#the-live-report-is-stale

      # A launch that is over stays in the lake, so the alert ends two days after its last pair.
      - alert: DarkforkNoNewPairs
        expr: 3600 < time() - max by (job) (darkfork_parity_last_pair_timestamp_seconds{source="live"}) < 2 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No live pair has reached the lake for over an hour.
          runbook: docs/operations.md#the-live-report-is-stale
