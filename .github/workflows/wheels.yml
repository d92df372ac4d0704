# Builds the wheels that pyproject.toml lists, and tests them. It publishes nothing.
name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2022, macos-15, macos-15-intel]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install "cibuildwheel==4.4.*"
      - name: Build each wheel, and run the main job with it
        run: python -m cibuildwheel --output-dir wheelhouse
      - name: Run the Python tests with one of them
        shell: bash
        run: |
          wheels=(wheelhouse/*-cp314-*.whl)
          python -m pip install "${wheels[0]}[test]"
          python -m pytest
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl
