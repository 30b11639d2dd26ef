name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        targets: [lint, test demo, check-reference check-dist, cross]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make ${{ matrix.targets }}

  e2e:
    name: make e2e
    runs-on: ubuntu-24.04
    # The cluster needs root and Debian's containerd, which conflicts with the runner's own.
    container:
      image: golang:1.26-bookworm
      options: --privileged --cgroupns host --volume /mnt/e2e:/tmp
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          chmod 1777 /tmp
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          make e2e
