PYTHON ?= python3
BIN := .venv/bin
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest -n 4 --dist loadfile --no-loadscope-reorder
BENCHES ?= $(filter-out __init__ harness,$(basename $(notdir $(wildcard bench/*.py)))) bombs kills

define CHECK_PYTHON
import sqlite3, sys
if sys.version_info < (3, 11) or sqlite3.sqlite_version_info < (3, 38):
    sys.exit("Linkloupe needs Python 3.11 and SQLite 3.38 or later, but $(PYTHON) is %s with %s. "
             "Name another, as in: make run PYTHON=python3.13"
             % (sys.version.split()[0], sqlite3.sqlite_version))
endef
export CHECK_PYTHON

.PHONY: run test lint format coverage bench wheel-check

run: .venv/.run
	$(BIN)/python . serve

test: .venv/.dev .venv/.provider
	$(PYTEST) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy gunicorn.conf.py
	$(BIN)/python . check *.md docs --internal-only --strict

format: .venv/.dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

coverage: .venv/.dev .venv/.provider
	$(PYTEST) --cov --cov-report=term:skip-covered --cov-report=html

bench: .venv/.dev .venv/.bench
	for name in $(BENCHES); do $(BIN)/python -m bench.$$name || exit; done

wheel-check: .venv/.dev
	$(BIN)/python -m tests.support.installed

# An environment left by an unfit Python, or half made, is made again.
.venv/.python:
	@$(BIN)/python -c "import pip; $$CHECK_PYTHON" 2>/dev/null \
		|| { $(PYTHON) -c "$$CHECK_PYTHON" && $(PYTHON) -m venv --clear .venv; }
	$(BIN)/python -m pip install --quiet gunicorn_h1c 2>/dev/null \
		|| echo "No C compiler: going on with gunicorn's slower HTTP parser."
	touch $@

# The tests' OpenID Connect provider needs an older Authlib than the app, so it lives apart.
.venv/.provider: tests/support/provider-requirements.txt | .venv/.python
	$(BIN)/python -m venv --clear .venv/provider
	.venv/provider/bin/python -m pip install --quiet --requirement $<
	touch $@

.venv/.run: requirements.txt pyproject.toml | .venv/.python
	$(BIN)/python -m pip install --quiet --editable ".[render]"
	touch $@

.venv/.dev .venv/.bench: .venv/.%: requirements.txt pyproject.toml | .venv/.python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@# A client that the tests drive. It pins an old urllib3, and works with ours.
	$(BIN)/python -m pip install --quiet --no-deps pyourls3==1.0.1
	touch $@
