# The old pipeline exported CSV, and the new one writes JSON lines.
prod: old/{{table}}.csv
test: new/{{table}}.jsonl
exclude: loaded_at
tables:
  - name: customers
    key: id
  - name: orders
    key: [shop, number]
    tolerance: {total: 0.01}
  # A service logged the values that it used. Were they those that the offline data gives?
  - name: scores
    prod: asof:scores/features.yaml
    test: scores/served.csv
    key: request
