# Pushing a tag such as v0.1.0 tests, packages and publishes that version.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      # The tests trace processes, and mount folders into a chroot.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: apt-get update && apt-get install --yes debootstrap && scripts/setup build test page recipes lint floor
      - run: LLVM_CONFIG=llvm-config-19 scripts/setup build
      - run: scripts/package --tag "$GITHUB_REF_NAME"
      - run: scripts/lint
      - run: scripts/test quick page install
      - run: scripts/test-package
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
