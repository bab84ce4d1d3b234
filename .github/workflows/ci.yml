name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/toolchains
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq pgbouncer promtool qemu-user-static
      - name: Allow the namespaces in which a static program is tested
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # The runner has Chrome, and .ci/run is not root here, so it could not install Chromium.
      - run: CHROMIUM=$(command -v google-chrome) .ci/run
