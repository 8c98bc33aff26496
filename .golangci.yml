version: "2"

run:
  build-tags: [moto, postgres, slow, browser, etcd, django, redis, jsonserver, spark]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # The record is all that joins the two halves.
        proxy-stands-apart:
          files: ["**/proxy/**"]
          deny:
            - {pkg: github.com/darkfork/darkfork/parity, desc: proxy and parity meet only in the record}
        parity-stands-apart:
          files: ["**/parity/**"]
          deny:
            - {pkg: github.com/darkfork/darkfork/proxy, desc: proxy and parity meet only in the record}
        # The scorer and the reports work without the server, which only the command starts.
        server-is-the-top:
          files: ["$all", "!**/cmd/**", "!**/parity/server/**", "!**/internal/bench/**", "!**/parity/report/browser_live_test.go"]
          deny:
            - {pkg: github.com/darkfork/darkfork/parity/server, desc: the server imports parity and report}
        # A service that embeds these must not link a cloud SDK.
        embedded-stays-light:
          files: ["**/proxy/*.go", "**/capture/*.go", "**/redact/**"]
          deny:
            - {pkg: github.com/aws, desc: keep the AWS SDK in a leaf package}
        engines-stay-with-tables:
          files: ["$all", "!**/parity/table/**"]
          deny:
            - {pkg: github.com/duckdb, desc: DuckDB belongs to the table tools}
            - {pkg: github.com/apache/spark-connect-go, desc: Spark belongs to the table tools}
        redact-is-the-bottom:
          files: ["**/redact/**"]
          deny:
            - {pkg: github.com/darkfork/darkfork/capture, desc: capture imports redact}
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
