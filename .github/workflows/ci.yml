name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: taiki-e/install-action@nextest
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: cargo clippy -p verdicts -p verdicts-macros -p cargo-verdicts -- -D warnings
      - run: cargo test -p examples --test outcomes
      # Without CI set, a test whose outside program is absent is skipped rather than failed.
      - run: env -u CI cargo test -p tests --test core
        shell: bash

  minimum-version:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.89 --profile minimal
      - run: cargo +1.89 test -p examples --test outcomes
      - run: cargo +1.89 check -p cargo-verdicts
