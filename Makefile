PYTHON ?= python3
BIN := .venv/bin
LOWEST ?= $(CURDIR)/.cache/lowest
export PATH := $(PATH):$(CURDIR)/.cache/tools/bin

.PHONY: demo test lint lowest benchmark install

demo: install
	$(BIN)/streamrec demo $(ARGS)

test: install .venv/with-test examples/node_modules
	scripts/need java mvn chromium openssl docker-compose kustomize promtool redis-server-8 valkey-server-9 postgres-18
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/with-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The core tests, with each dependency at its lower bound. The compiled loops are kept apart, as two
# versions of Numba would overwrite each other's.
lowest:
	scripts/need redis-server java mvn
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install -q uv
	$(LOWEST)/bin/uv pip install --python $(LOWEST) --resolution lowest-direct -e .
	$(LOWEST)/bin/uv pip install --python $(LOWEST) -q -c constraints.txt pytest hypothesis confluent-kafka
	NUMBA_CACHE_DIR=$(LOWEST)/loops $(LOWEST)/bin/pytest $(ARGS) \
		-k 'not schemathesis and not go_through_kafka' \
		tests/store/test_ledger.py tests/ranking/test_strategies.py tests/pipeline/test_train.py \
		tests/web/test_api.py tests/evaluation/test_report.py \
		tests/streaming/test_stream.py::test_any_producer_works_compressed_transactional_or_ours

benchmark: install .venv/with-benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

install: .venv/compiled
	@scripts/need redis-server

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/with-%: .venv/installed
	$(BIN)/pip install -q -c constraints.txt -e '.[$*]'
	touch $@

.venv/compiled: .venv/installed $(shell find streamrec/ranking streamrec/feed streamrec/learning -name "*.py")
	$(BIN)/python -m streamrec.ranking.warm_up
	touch $@

examples/node_modules: examples/package.json
	scripts/need node npm
	cd examples && npm install --no-package-lock --no-audit --no-fund --silent
	touch $@
