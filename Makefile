# Each target sets up what it needs, in .venv. Choose the interpreter with PYTHON=python3.13.
PYTHON ?= python3
BIN := .venv/bin
PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal
NATIVE := $(wildcard native/*.h native/*.cpp native/*/*.h native/*/*.cpp)
CONFORMANCE ?= ../shared/conformance
BACKENDS ?= auto reference

.PHONY: demo test test-conformance test-tensorflow test-oldest lint format generate bench clean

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

# Tests the package as it is shipped: an sdist, a wheel from that, and the oldest dependencies.
test-oldest: .venv/group-lint
	rm -rf build/oldest
	$(BIN)/python -m build --outdir build/oldest/dist
	$(PYTHON) -m venv --without-pip build/oldest/venv
	$(BIN)/pip --python build/oldest/venv install -q --group oldest --group test build/oldest/dist/*.whl
	cd build/oldest && venv/bin/pytest $(PARALLEL) -q -p no:cacheprovider ../../tests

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

.venv/built: pyproject.toml CMakeLists.txt $(NATIVE) | .venv/made
	$(BIN)/pip install -q --config-settings build-dir=build/native --editable .
	@touch $@

.venv/group-%: pyproject.toml | .venv/made
	$(BIN)/pip install -q --group $*
	@touch $@
