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
