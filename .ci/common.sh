# shellcheck shell=bash
# What the gates and their stages share. Source it from the root of the checkout.

# pip would keep a second copy of several gigabytes, which nothing reads again.
export PIP_NO_CACHE_DIR=1
# pip compiles nothing, so Python must keep what it compiles at the first import.
unset PYTHONDONTWRITEBYTECODE

# Both gates use build/ with these options, so that each file is compiled once.
flags="-DRNNT_CUDA=ON -DRNNT_CUDA_ARCHITECTURES=sample -DRNNT_WERROR=ON -DRNNT_BENCHMARKS=ON"
flags+=" -DRNNT_THOROUGH_RUNNER=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"

# stage TITLE COMMAND...
stage() {
  local TIMEFORMAT="   took %0R s, with %0U + %0S s of processor time"
  echo "== $1, at minute $((SECONDS / 60))"
  time "${@:2}"
}

# Installs what a build with $flags needs.
need_build_tools() {
  scripts/need make g++ cmake catch2 git locales pkg-config libbenchmark-dev python3-dev python3-venv
  if ! command -v nvcc >/dev/null && [ ! -x /usr/local/cuda/bin/nvcc ]; then
    CUDA_HOME=$(scripts/fetch-cuda)
    export CUDA_HOME
  fi
}

# Configures build/ as .ci/run does, but for several GPUs.
configure_main() {
  need_build_tools
  make -s .deps/venv/installed
  # shellcheck disable=SC2086 # a list of words
  cmake -S . -B build --log-level=WARNING $flags -DRNNT_TESTS=ON -DRNNT_PYTHON="$PWD/.deps/venv/bin/python"
}

# build_main TARGET...
build_main() {
  configure_main
  cmake --build build -j "$(nproc)" --target "$@"
}

# The functions that the headers declare, which a library must export, and nothing else.
declared_functions() {
  sed -n 's/^    "\([a-z0-9_]*\)": \[.*/\1/p' bindings/python/librnnt/_native/declarations.py | sort
}
