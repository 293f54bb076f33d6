# Each target sets up what it needs, in .venv. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
BIN := .venv/bin
PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal
NATIVE := $(wildcard native/*.h native/*.cpp native/*/*.h native/*/*.cpp)
CONFORMANCE ?= ../shared/conformance
BACKENDS ?= auto reference
PLATFORMS ?= clang no-avx aarch64 no-compiler
SECONDS ?= 480
IN_BUILD_FOLDER := --no-build-isolation -C build-dir=build/native
SANITIZED := -C cmake.build-type=None -C cmake.define.PIXGRAPH_SANITIZED=ON
PACKAGES = $(abspath $(wildcard .venv/lib/python3*/site-packages))
OLDEST_PIP := $(BIN)/pip --python build/oldest/venv

.PHONY: demo test test-conformance test-tensorflow test-oldest test-sanitizers
.PHONY: test-platforms fuzz-native lint format generate bench clean

demo: .venv/built
	$(BIN)/pixgraph demo

test: .venv/built .venv/group-test .venv/group-xla .venv/group-stack
	$(BIN)/pytest $(PARALLEL)

# Published models belong to their authors, so they are kept outside the project.
test-conformance: .venv/built .venv/group-xla
ifeq ($(wildcard $(CONFORMANCE)/run_models.py),)
	@echo "Skipped: there are no recordings in $(CONFORMANCE)."
else
	$(BIN)/python -B $(CONFORMANCE)/run_ops.py
	for backend in $(BACKENDS); do \
		export PIXGRAPH_BACKEND=$$backend; \
		$(BIN)/python -B $(CONFORMANCE)/run_models.py && \
		$(BIN)/python -B $(CONFORMANCE)/run_ops.py --graph || exit; \
	done
	$(BIN)/python -B tools/check_published_overrides.py $(CONFORMANCE)
endif

test-tensorflow: .venv/built .venv/group-test .venv/group-lint .venv/group-tensorflow
	$(BIN)/pytest $(PARALLEL) -m tensorflow

# Tests a wheel with the oldest dependencies. What .venv compiled is not compiled again, and
# test-sanitizers runs tests/native with these dependencies.
test-oldest: .venv/built build/oldest/made
	rm -rf build/oldest/dist
	$(BIN)/pip wheel -q --no-deps $(IN_BUILD_FOLDER) --wheel-dir build/oldest/dist .
	$(OLDEST_PIP) install -q --no-deps --force-reinstall build/oldest/dist/*.whl
	$(OLDEST_PIP) check
	cd build/oldest && venv/bin/pytest $(PARALLEL) -q -p no:cacheprovider ../../tests \
		--ignore ../../tests/native

# This build also shows that the sdist is complete, and that the oldest build tools will do.
# Python leaks as it exits. The test that is left out measures memory, of which ASan takes more.
test-sanitizers: build/oldest/made
	rm -rf build/sanitized
	build/oldest/venv/bin/python -m build --sdist --no-isolation --outdir build/sanitized/dist
	CXX=g++ $(OLDEST_PIP) install -q --no-deps --no-build-isolation --no-cache-dir $(SANITIZED) \
		--target build/sanitized/site build/sanitized/dist/*.tar.gz
	diff -r -x __pycache__ -x "*.so" src/pixgraph build/sanitized/site/pixgraph
	PYTHONPATH=$(CURDIR)/build/sanitized/site ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		build/oldest/venv/bin/pytest -q -p no:cacheprovider --capture=sys \
		tests/native tests/backends/test_fused.py -k "not needs_little_more"

test-platforms: .venv/built .venv/group-test
	tools/test_platforms.sh $(PLATFORMS)

# -S keeps the editable install from taking the place of this one. The runtime that comes with
# atheris lacks UBSan's checks of C++ types.
fuzz-native: .venv/built .venv/group-fuzz
	rm -rf build/fuzz/site
	CXX=clang++ CXXFLAGS=-fsanitize=fuzzer-no-link $(BIN)/pip install -q --no-deps \
		--no-build-isolation $(SANITIZED) -C build-dir=build/fuzz/build --target build/fuzz/site .
	PYTHONPATH=$(CURDIR)/build/fuzz/site:$(PACKAGES) ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$(PACKAGES)/asan_with_fuzzer.so $$(g++ -print-file-name=libubsan.so)" \
		$(BIN)/python -S fuzz/run.py native --seconds $(SECONDS) --input-seconds 60 -max_len=256

lint: .venv/built .venv/group-lint .venv/group-test .venv/group-xla .venv/group-stack
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)
	$(BIN)/lint-imports --no-logo
	$(BIN)/python tools/generate.py --check
	$(BIN)/pytest -q -m lint tests/extending
	$(BIN)/python tools/check_kernel_symbols.py build/native

format: .venv/group-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(NATIVE)

generate: .venv/built .venv/group-lint
	$(BIN)/python tools/generate.py

bench: .venv/built .venv/group-bench
	$(BIN)/python benchmarks/kernels.py
	$(BIN)/python benchmarks/functions.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/overhead.py
	$(BIN)/python benchmarks/graphs.py
	$(BIN)/python benchmarks/memory.py
	$(BIN)/python benchmarks/leaks.py
	$(BIN)/python benchmarks/jobs.py
	$(BIN)/python benchmarks/pipelines.py --chart docs/pipelines.svg
	$(BIN)/python benchmarks/networks.py --chart docs/networks.svg

clean:
	rm -rf .venv build

.venv/made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "pip>=25.1"
	@touch $@

# The second line finds pixgraph installed, and adds its dependencies, which do build in isolation.
.venv/built: pyproject.toml CMakeLists.txt $(NATIVE) .venv/group-build
	$(BIN)/pip install -q --no-deps $(IN_BUILD_FOLDER) --editable .
	$(BIN)/pip install -q pixgraph
	@touch $@

.venv/group-%: pyproject.toml | .venv/made
	$(BIN)/pip install -q --group $*
	@touch $@

build/oldest/made: pyproject.toml | .venv/made
	rm -rf build/oldest
	$(PYTHON) -m venv --without-pip build/oldest/venv
	$(OLDEST_PIP) install -q --group oldest --group test build
	@touch $@
