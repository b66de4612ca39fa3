name: CI

on:
  push:
    branches: [main]
  pull_request:
  # The weekly run takes the agents' newest releases, to show drift.
  schedule:
    - cron: "17 5 * * 1"
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - if: github.event_name == 'schedule'
        run: echo HEELER_RIG_LATEST=1 >> "$GITHUB_ENV"
      # Only root can give the agents a network of their own.
      - run: sudo --preserve-env env PATH="$PATH" .ci/run
