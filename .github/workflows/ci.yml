name: CI

on:
  push:
    branches: [main]
  pull_request:
  # Advisories appear with no commit.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24, 26]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The tests take Kubernetes, etcd and Helm from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # They also unpack a few tools with `apt-get download`, which needs current lists and no root.
      - run: sudo apt-get update
      # Images are run under bubblewrap, which needs user namespaces.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - name: Any advisory for what users install
        run: npm audit --omit=dev
      - name: Serious advisories for the development tools
        run: npm audit --audit-level=high
