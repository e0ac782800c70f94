# The kernels use private options of Numba, so a break should show here before it reaches a release.
name: Stay current

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        numba: [release, pre-release]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.x"
          check-latest: true
      - run: python -m pip install -e ".[test]"
      - if: matrix.numba == 'pre-release'
        run: python -m pip install --pre --upgrade numba llvmlite
      - run: python -m pytest -n auto
