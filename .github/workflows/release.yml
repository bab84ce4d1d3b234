# Builds on each platform, joins the results, and runs the joined packages on each platform.
# A tag gets a draft release. Nothing goes to a registry. See docs/releasing.md.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/toolchains
      - uses: mamba-org/setup-micromamba@v2
      - run: make release-check

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, runner: ubuntu-24.04, make: dist PGO=1 }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm, make: dist }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, make: dist-linux-x64-musl test-linux-x64-musl }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, make: dist-linux-arm64-musl test-linux-arm64-musl }
          - { platform: darwin-arm64, runner: macos-15, make: dist }
          - { platform: darwin-x64, runner: macos-15-intel, make: dist }
          - { platform: win32-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - name: Check files out as they are committed
        run: git config --global core.autocrlf false && git config --global core.symlinks true
      - uses: actions/checkout@v5
      - uses: ./.github/actions/toolchains
      - if: contains(matrix.make, 'PGO')
        run: rustup component add llvm-tools
      - name: Allow the namespaces in which a static program is tested
        if: endsWith(matrix.platform, 'musl')
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os != 'Windows'
        run: make ${{ matrix.make }}
      - if: runner.os == 'Windows'
        run: ci/windows-dist.sh
      - name: Pack the command line
        if: ${{ !endsWith(matrix.platform, 'musl') }}
        run: |
          cp LICENSE LICENSE-THIRD-PARTY dist/bin
          tar -czf "dist/dagstack-config-cli-${{ matrix.platform }}.tar.gz" -C dist/bin .
      - uses: actions/upload-artifact@v4
        with:
          name: built-${{ matrix.platform }}
          if-no-files-found: error
          include-hidden-files: true
          path: |
            dist/*.whl
            dist/*.tar.gz
            .build/addons/
            bindings-node/build/
            bindings-go/lib/

  join:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/toolchains
      - uses: actions/download-artifact@v5
        with:
          pattern: built-*
          path: .build/platforms
      # Native files are named for their platform, so they end up side by side. The rest is the same everywhere.
      - name: Pack the npm packages, and one Go module for every platform
        run: |
          for platform in .build/platforms/*; do cp -R "$platform"/. .; done
          make LICENSE-THIRD-PARTY
          ci/node-dist.sh
          ci/go-dist.sh
          make release-contents
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          if-no-files-found: error
          path: dist/

  try:
    needs: join
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - name: Check files out as they are committed
        run: git config --global core.autocrlf false && git config --global core.symlinks true
      - uses: actions/checkout@v5
      - uses: ./.github/actions/toolchains
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist
      - run: ci/release-try.sh .build/try

  containers:
    needs: join
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        language: [python, node, go]
        base: [slim, alpine]
        exclude: [{ language: go, base: slim }]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist
      - run: |
          sed 's/-slim/-${{ matrix.base }}/' examples/containers/${{ matrix.language }}.Dockerfile | docker build -t example -f - .
          docker run --rm example | diff examples/config/expected-output.txt -

  draft:
    if: github.ref_type == 'tag'
    needs: [check, try, containers]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist
      - name: The tag must name the packages' version
        run: test -f "dist/dagstack-config-${GITHUB_REF_NAME#v}.tgz" -a -f "dist/goproxy/go.dagstack.dev/config/@v/$GITHUB_REF_NAME.zip"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk -v version="${GITHUB_REF_NAME#v}" '/^## / { wanted = $2 == version; next } wanted' CHANGELOG.md >notes.md
          test -s notes.md
          cd dist
          tar -czf goproxy.tar.gz goproxy
          rm -r goproxy
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file ../notes.md ./* ../SHA256SUMS
