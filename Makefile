PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
export PATH := $(PATH):$(CURDIR)/.cache/tools/bin

.PHONY: demo test tools lint benchmark install

demo: install
	$(BIN)/streamrec demo $(ARGS)

test: tools install .venv/with-test examples/node_modules
	$(BIN)/python -m compileall -q streamrec
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 4 --dist loadfile --no-loadscope-reorder $(ARGS)

tools:
	scripts/need redis-server java mvn chromium openssl docker-compose kustomize promtool redis-server-8 valkey-server-9 postgres-18
	scripts/kafka --fetch

lint: .venv/with-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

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
