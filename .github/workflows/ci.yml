name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: '17 3 * * 1'

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    # The checks install Debian's packages, and buildah needs mounts and chroot.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Let git read a checkout that another user owns
        run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      # A cache cannot be overwritten, so each run saves its own and the next restores the newest.
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache
            /go/pkg/mod
          key: checks-${{ github.run_id }}
          restore-keys: checks-
      - run: .ci/run ${{ github.event_name == 'schedule' && 'all' || '' }}

  vulnerabilities:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Not go.mod's version, which is the oldest 1.26 and lacks the standard library's fixes.
      - uses: actions/setup-go@v6
        with:
          go-version: '1.26'
          check-latest: true
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: '1.26'
      - run: .ci/fuzz
      - name: Keep the input that failed
        if: failure()
        uses: actions/upload-artifact@v5
        with:
          name: fuzz-inputs
          path: '**/testdata/fuzz'
