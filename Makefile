PYTHON ?= python3
BIN := .venv/bin
ARGS ?= --spectrum ec8:ag=0.25,ground=C --duration 15 --periods 0.05 4 -n 11 --seed 0 --out suite

.PHONY: suite app test lint benchmark

suite: .venv/installed
	$(BIN)/gm-pipelines generate $(ARGS)

app: .venv/installed-app
	$(BIN)/gm-pipelines app

# Many tests start a process, and each would compile torch anew without cached bytecode.
test: .venv/installed-test
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed-test
	$(BIN)/pip install -q --no-compile -c constraints.txt -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks.speed

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -c constraints.txt torch==2.13.0 -e .
	touch $@

.venv/installed-app: .venv/installed
	$(BIN)/pip install -q --no-compile -c constraints.txt -e ".[app]"
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install -q --no-compile -c constraints.txt -e ".[app,test]"
	touch $@
