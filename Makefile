PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := testsets/helpdesk

.PHONY: demo test frameworks old-mlflow docs benchmarks

# The second run is meant to fail its gate, and so to exit 1.
demo: .venv/has-example
	$(BIN)/ragpill run $(EXAMPLE)/testset.csv --task $(EXAMPLE)/app.py:answer --name paragraphs
	$(BIN)/ragpill run $(EXAMPLE)/testset.csv --task $(EXAMPLE)/app.py:answer_with_small_chunks \
		--name small-chunks --baseline paragraphs --out build/comparison.html --out build/results.xlsx; test $$? -eq 1
	@echo "Small chunks find the right document, but cut the answer off: see the failed checks by cause."
	@echo "Open build/comparison.html or build/results.xlsx, or run $(BIN)/ragpill ui"

test: .venv/has-dev old-mlflow .evalsi/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -n 2

# Real apps in eight frameworks. Their packages stay out of the development environment.
frameworks: .frameworks/installed
	.frameworks/bin/pytest tests/frameworks

# The tests use these for a real old server, and to make real old stores.
old-mlflow: .old-mlflow/2.22/installed .old-mlflow/3.1/installed

docs: .venv/has-dev
	$(BIN)/python docs/generate.py
	$(BIN)/python tools/cldr_words.py

benchmarks: .venv/has-dev
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/features.py
	$(BIN)/python benchmarks/jobs.py
	$(BIN)/python benchmarks/sandboxes.py
	$(BIN)/python benchmarks/wasm.py
	$(BIN)/python benchmarks/workbench.py
	$(BIN)/python benchmarks/gate.py

.venv/has-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.frameworks/installed: pyproject.toml tests/frameworks/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable . --requirement tests/frameworks/requirements.txt
	touch $@

# Neither version can import SQLAlchemy 2.1.
.old-mlflow/%/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "mlflow-skinny==$*.*" "sqlalchemy<2.1" alembic flask gunicorn psycopg2-binary
	touch $@

# The tests compare Wasm plugins' results with those of the runner in this wheel.
.evalsi/installed: | .venv/has-dev
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target $(@D) evalsi==0.3.1
	touch $@
