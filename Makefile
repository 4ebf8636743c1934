# Shortcuts around CMake that also install what they lack. See README.md.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
DIST ?= dist
VENV := .deps/venv

# $(call build,CMake options,targets)
build = cmake -S . -B $(BUILD) --log-level=WARNING $(1) $(CMAKE_FLAGS) && \
	cmake --build $(BUILD) -j $(JOBS) --target $(2)
MAKEFLAGS += --no-print-directory

.PHONY: library demo test bench bench-python gpu-check dist clean

library:
	@scripts/need g++ cmake
	$(call build,,rnnt)

demo:
	@scripts/need g++ cmake
	$(call build,,demo)
	$(BUILD)/examples/demo

test: $(VENV)/installed
	@scripts/need g++ cmake catch2 git locales pkg-config python3-dev
	$(call build,-DRNNT_TESTS=ON -DRNNT_PYTHON=$(abspath $(VENV))/bin/python,all)
	ctest --test-dir $(BUILD) --output-on-failure -j $(JOBS)
	RNNT_BUILD=$(BUILD) $(VENV)/bin/pytest -q

# WARPRNNT=path/to/libwarprnnt.so and WARPCTC=path/to/libwarpctc.so add those peers; ONLY="libri long" picks workloads.
bench:
	@scripts/need g++ cmake libbenchmark-dev
	$(call build,-DRNNT_BENCHMARKS=ON,bench_cpu)
	$(BUILD)/bench/bench_cpu $(ONLY)

# Beside the peers that are installed in $(VENV); see bench/python/run.py.
bench-python: library $(VENV)/installed
	RNNT_LIBRARY=$(BUILD)/librnnt.so PYTHONPATH=bindings/python $(VENV)/bin/python bench/python/run.py $(ONLY)

# Needs no network, given the CUDA Toolkit, Google Benchmark and Catch2 (installed, or in .deps/include).
gpu-check: BUILD = build-gpu
gpu-check:
	$(call build,-DRNNT_CUDA=ON -DRNNT_CUDA_ARCHITECTURES=native -DRNNT_TESTS=ON -DRNNT_BENCHMARKS=ON,test_gpu stream bench_gpu)
	scripts/gpu-check $(BUILD)

$(VENV)/installed: requirements-test.txt
	@scripts/need python3-venv
	@echo "Installing the Python packages of $< in $(VENV)"
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install -q -r $<
	touch $@

dist:
	mkdir -p $(DIST)
	git archive --prefix=librnnt/ -o $(DIST)/librnnt.tar.gz HEAD

clean:
	rm -rf $(BUILD)
