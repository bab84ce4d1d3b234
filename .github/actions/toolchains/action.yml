name: Toolchains
description: Puts the Rust, Python, Node and Go that the project is developed with on PATH
runs:
  using: composite
  steps:
    - run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt --no-self-update && rustup default 1.95.0
      shell: bash
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - uses: actions/setup-node@v5
      with:
        node-version: "20"
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
