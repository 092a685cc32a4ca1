PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8000

.PHONY: install demo test test-install test-services test-long lint lock

install: .venv/installed

demo: install
	LINKY_HOME="$${LINKY_HOME:-$(CURDIR)/.demo}" $(BIN)/linky serve --demo --port $(PORT)

# TESTS narrows them.
test: .venv/installed-dev
	$(if $(findstring --ignore=tests/browser,$(TESTS)),,tests/ensure-browser)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(TESTS)

# A wheel and a git URL, each installed into a new environment.
test-install: .venv/installed-dev
	$(BIN)/pytest -m install tests/linky/test_install.py

# On PostgreSQL, Redis, a search server and a bucket. TESTS chooses others, such as tests/datasets.
test-services: .venv/installed-dev
	$(BIN)/python -m tests.services $(TESTS)

# Before a release, and after a change to jobs, storage or fusion.
test-long: .venv/installed-dev
	$(MAKE) test TESTS="-m long"
	$(MAKE) test-services TESTS="tests/services tests/accounts tests/datasets tests/solutions tests/viz tests/challenges -m 'not install'"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	LINKY_HOME=.mypy_cache/home $(BIN)/mypy
	$(BIN)/lint-imports

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --upgrade --extra benchmarks --no-header --no-annotate \
		pyproject.toml -o constraints.txt

# Any Python fetches uv, which finds or fetches the one that .python-version names.
$(BIN)/uv:
	$(PYTHON) -m venv --clear .bootstrap
	.bootstrap/bin/pip install --quiet uv
	.bootstrap/bin/uv venv --quiet --clear .venv
	.bootstrap/bin/uv pip install --quiet --python $(BIN)/python uv
	rm -r .bootstrap

INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode -c constraints.txt

.venv/installed: pyproject.toml constraints.txt package-lock.json | $(BIN)/uv
	$(INSTALL) -e .
	$(BIN)/python -m compileall -q linky linkage accounts datasets solutions viz challenges
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) -e '.[dev]'
	touch $@
