name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { script: run, minutes: 45 }
          - { script: release, minutes: 150 }
    runs-on: ubuntu-24.04
    # The linters' findings and the record of the ABI depend on their versions.
    container:
      image: debian:12
      # The rehearsal of the GPU check makes a network namespace.
      options: --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    timeout-minutes: ${{ matrix.minutes }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.script == 'release'
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory '*'
      - run: .ci/${{ matrix.script }}

  wheels:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: pypa/cibuildwheel@v3.2.0
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl

  windows-wheel:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: scripts/windows-wheel wheelhouse
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-windows
          path: wheelhouse/*.whl

  windows-test:
    needs: windows-wheel
    runs-on: windows-2025
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: wheels-windows
          path: wheelhouse
      - run: python -m pip install wheelhouse/*.whl -r requirements-check.txt
      - run: RNNT_INSTALLED=1 python -m pytest -q --quick

  macos-test:
    strategy:
      matrix:
        openmp: ["ON", "OFF"]
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - run: brew install catch2 libomp
      - run: >
          cmake -S . -B build -DRNNT_TESTS=ON -DRNNT_THREADS=ON -DRNNT_OPENMP=${{ matrix.openmp }}
          -DOpenMP_ROOT="$(brew --prefix libomp)"
      - run: cmake --build build -j 3
      - run: ctest --test-dir build --output-on-failure
