# What could have been known at each request that the service answered.
events:
  from: scores/served.csv
  time: at
  exclude: [credit_limit, spent_7d] # as they were served: the join computes them again
histories:
  # A nightly job publishes each day's changes at 02:00 the next morning.
  - name: credit
    from: scores/credit.csv
    key: customer
    time: changed_at
    schedule: 1d
    delay: 2h
    ttl: 30d
  # Payments stream in at once.
  - name: payments
    from: scores/payments.csv
    key: customer
    time: paid_at
    aggregates:
      - {function: sum, column: amount, window: 7d, as: spent_7d}
