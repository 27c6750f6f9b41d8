# Pinned until orjson, implicit and Surprise have wheels for a newer one.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: install demo test lint bench

install: .venv/has-runtime

# make demo [MOVIELENS=100k|small|1m|32m|PATH] [SHOP=1] [PORT=8000]
demo: .venv/has-runtime
	@$(BIN)/tastemap demo $(if $(MOVIELENS),--movielens "$$MOVIELENS") $(if $(SHOP),--shop) $(if $(PORT),--port "$$PORT")

# make test [ONLY=tests/api]
test: .venv/has-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ONLY)

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# make bench [ONLY=NAME]
bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ONLY)

# One stamp for each set of dependencies, so that pip runs only when pyproject.toml has changed.
.venv/has-dev: EXTRA := [dev]
.venv/has-bench: EXTRA := [bench]
.venv/has-runtime .venv/has-dev .venv/has-bench: pyproject.toml | $(BIN)/pip
	@echo "Installing Tastemap$(EXTRA) into .venv. The first time takes a minute or two."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".$(EXTRA)"
	@$(BIN)/python -m tastemap.models.precompile
	@touch $@ .venv/has-runtime

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null || { \
	  echo "Tastemap needs Python 3.14 or newer, and '$(PYTHON)' is older or missing." \
	       "Name another with: make $(MAKECMDGOALS) PYTHON=/path/to/python3.14" >&2; exit 1; }
	@$(PYTHON) -m venv .venv
