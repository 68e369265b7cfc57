name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y bubblewrap ripgrep
      # Ubuntu keeps user namespaces, which the sandbox needs, from unknown programs.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup component add rust-analyzer rust-src
      - run: npm run test:all

  # Creor has never been run on these systems, so a failure here does not fail the workflow yet.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    continue-on-error: true
    timeout-minutes: 30
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: node scripts/test-portable.mjs
