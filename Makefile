PYTHON ?= python3
BIN := .venv/bin
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest -n 4 --dist loadfile --no-loadscope-reorder
BENCHES ?= $(filter-out __init__ harness,$(basename $(notdir $(wildcard bench/*.py))))

.PHONY: run test lint format coverage bench wheel-check

run: .venv/.run
	$(BIN)/python . serve

test: .venv/.dev
	$(PYTEST) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy gunicorn.conf.py

format: .venv/.dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

coverage: .venv/.dev
	$(PYTEST) --cov --cov-report=term:skip-covered --cov-report=html

bench: .venv/.dev .venv/.bench
	for name in $(BENCHES); do $(BIN)/python -m bench.$$name || exit; done

wheel-check: .venv/.dev
	$(BIN)/python -m tests.support.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet gunicorn_h1c 2>/dev/null \
		|| echo "No C compiler: going on with gunicorn's slower HTTP parser."

.venv/.run: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[render]"
	touch $@

.venv/.dev .venv/.bench: .venv/.%: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
