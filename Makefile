# Shortcuts around CMake that also install what they lack. See README.md.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
DIST ?= dist
VENV := .deps/venv
CHECK_BUILD ?= build-check
CHECK_VENV := .deps/venv-check
PYTHON ?= python3
ESPNET_PYTHON ?= python3.12
K2_PYTHON ?= python3.10
RUN_BENCHMARKS = RNNT_LIBRARY=$(BUILD)/librnnt.so PYTHONPATH=bindings/python $(VENV)/bin/python bench/python/run.py

# $(call build,CMake options,targets)
build = cmake -S . -B $(BUILD) --log-level=WARNING $(1) $(CMAKE_FLAGS) && \
	cmake --build $(BUILD) -j $(JOBS) --target $(2)
# The same for this machine's GPUs alone. The touch makes the next build configure again, for all of them.
build_local = $(call build,-DRNNT_LOCAL_GPUS_ONCE=ON $(1),$(2)); built=$$?; touch -c $(BUILD)/CMakeCache.txt; exit $$built
MAKEFLAGS += --no-print-directory
# The tests import a small part of what is installed. So pip compiles nothing, and Python keeps what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: library demo check test test-models test-toolkits bench bench-ngram bench-python bench-models bench-nemo gpu-inputs gpu-check reference declarations dist clean

library:
	@scripts/need g++ cmake
	$(call build,,rnnt)
	@cat $(BUILD)/engines.txt

demo:
	@scripts/need g++ cmake
	$(call build_local,,demo)
	@cat $(BUILD)/engines.txt
	$(BUILD)/examples/demo

# The everyday loop: no CUDA, PyTorch or JAX, and no slow tests.
check: override BUILD = $(CHECK_BUILD)
check: $(CHECK_VENV)/installed
	@scripts/need g++ cmake catch2 locales pkg-config
	$(call build,-DRNNT_TESTS=ON -DRNNT_CUDA=OFF,all)
	JOBS=$(JOBS) scripts/run-tests $(BUILD) $(CHECK_VENV) --quick

test: $(VENV)/installed
	@scripts/need g++ cmake catch2 git locales pkg-config python3-dev
	$(call build_local,-DRNNT_TESTS=ON -DRNNT_PYTHON=$(abspath $(VENV))/bin/python,all)
	JOBS=$(JOBS) scripts/run-tests $(BUILD) $(VENV)

# Downloads two released models, 2.9 GB, into Hugging Face's cache.
test-models: library $(VENV)/installed-models
	@scripts/need asterisk-core-sounds-en-wav
	RNNT_BUILD=$(BUILD) $(VENV)/bin/python -m pytest -q tests/python/models

# Each toolkit pins its own PyTorch, so each gets an environment: about 5 GB apiece. icefall is not a package, so
# ICEFALL and K2 name checkouts of it and of k2. ONLY="nemo espnet" picks toolkits.
TOOLKITS := nemo espnet speechbrain icefall
.PHONY: $(TOOLKITS:%=test-toolkit-%)
test-toolkits: $(addprefix test-toolkit-,$(or $(ONLY),$(TOOLKITS)))

test-toolkit-nemo: .deps/venv-nemo/installed
test-toolkit-espnet test-toolkit-speechbrain: .deps/venv-espnet/installed
test-toolkit-nemo test-toolkit-espnet test-toolkit-speechbrain: test-toolkit-%: library
	RNNT_BUILD=$(BUILD) $(dir $(filter %/installed,$^))bin/python -m pytest -q tests/python/toolkits/test_$**.py

# icefall's exporter needs TorchScript, which NeMo's PyTorch still has.
test-toolkit-icefall: library .deps/venv-nemo/installed .deps/venv-k2/installed
	$(if $(and $(ICEFALL),$(K2)),,$(error Set ICEFALL and K2 to checkouts of icefall and k2))
	RNNT_BUILD=$(BUILD) REAL_K2_PYTHON=.deps/venv-k2/bin/python \
		.deps/venv-nemo/bin/python -m pytest -q tests/python/toolkits/test_icefall.py

# WARPRNNT=path/to/libwarprnnt.so and WARPCTC=path/to/libwarpctc.so add those peers; ONLY="libri long" picks workloads.
bench:
	@scripts/need g++ cmake libbenchmark-dev
	$(call build,-DRNNT_BENCHMARKS=ON,bench_cpu)
	$(BUILD)/bench/bench_cpu $(ONLY)

# Beside KenLM, if CMAKE_FLAGS say where it is; see docs/performance-decoding.md.
bench-ngram:
	@scripts/need g++ cmake libbenchmark-dev
	$(call build,-DRNNT_BENCHMARKS=ON,bench_ngram)
	$(BUILD)/bench/bench_ngram $(TEXT) $(NGRAMS)

# Beside the peers that are installed in $(VENV); see bench/python/run.py.
bench-python: library $(VENV)/installed
	$(RUN_BENCHMARKS) $(ONLY)

# The workloads that need the download of test-models.
bench-models: library $(VENV)/installed-models
	$(RUN_BENCHMARKS) --models $(ONLY)

bench-nemo: VENV = .deps/venv-nemo
bench-nemo: library .deps/venv-nemo/installed
	$(RUN_BENCHMARKS) nemo

# Fills .deps/gpu-inputs with all that gpu-check would otherwise need a network for. MODELS=no spares the download of
# test-models, and so leaves out one benchmark.
gpu-inputs: $(if $(filter no,$(MODELS)),,$(VENV)/installed-models)
	@scripts/need g++ catch2 python3-venv
	scripts/gpu-inputs $(if $^,$(VENV)/bin/python)

# Installs nothing. PYTHON is the one with PyTorch; ONLY="build suite" picks steps.
gpu-check: BUILD = build-gpu
gpu-check:
	$(PYTHON) scripts/gpu_check.py --build $(BUILD) --jobs $(JOBS) $(ONLY) --cmake-flags $(CMAKE_FLAGS)

$(VENV)/installed: requirements-test.txt
$(CHECK_VENV)/installed: requirements-check.txt
$(VENV)/installed $(CHECK_VENV)/installed:
	@scripts/need python3-venv
	@echo "Installing the Python packages of $^ in $(@D)"
	python3 -m venv $(@D)
	$(@D)/bin/pip install -q --no-compile -r $^
	touch $@

$(VENV)/installed-models: requirements-models.txt $(VENV)/installed
	$(VENV)/bin/pip install -q -r $<
	touch $@

.deps/venv-espnet/installed: override PYTHON = $(ESPNET_PYTHON)
.deps/venv-k2/installed: override PYTHON = $(K2_PYTHON)
.deps/venv-%/installed: tests/python/toolkits/requirements-%.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@

reference: library $(VENV)/installed
	RNNT_LIBRARY=$(BUILD)/librnnt.so PYTHONPATH=bindings/python $(VENV)/bin/python scripts/write_reference.py

declarations: $(CHECK_VENV)/installed
	$(CHECK_VENV)/bin/python scripts/write_declarations.py

dist:
	mkdir -p $(DIST)
	git archive --prefix=librnnt/ -o $(DIST)/librnnt.tar.gz HEAD

clean:
	rm -rf $(BUILD) $(CHECK_BUILD)
