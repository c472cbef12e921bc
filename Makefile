# See docs/development.md. Every target sets up what it needs in .venv.
PYTHON ?= python3
CORPUS ?= build/corpus
LARGE ?= build/large

BIN := .venv/bin
SCRIPT := PYTHONPATH=tests $(BIN)/python -m
COMPILED_SOURCES := $(shell $(PYTHON) -c 'import pathlib, tomllib; \
	hatch = tomllib.load(open("pyproject.toml", "rb"))["tool"]["hatch"]; \
	patterns = hatch["build"]["targets"]["wheel"]["hooks"]["custom"]["compile"]; \
	print(*(file for p in patterns for file in pathlib.Path("src/samplecheck").glob(p)))' 2>/dev/null)
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: setup demo picture test test-interpreted oracle lint format fixtures accuracy bench clean

setup: .venv/compiled

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	SAMPLECHECK_COMPILE=never $(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

# An extension module hides its source, so every edit of that source must rebuild it.
.venv/compiled: .venv/installed src/hatch_build.py $(COMPILED_SOURCES)
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --editable .
	@$(BIN)/python -m compileall -q src
	@touch $@

demo: setup
	@printf '\n== Fresh: the same source, rebuilt with its profile\n'
	$(BIN)/samplecheck --min-coverage 80 fixtures/calc/profile.txt fixtures/calc/bin/release
	@printf '\n== Stale: three lines inserted, one function renamed, one deleted\n'
	$(BIN)/samplecheck --min-coverage 80 fixtures/calc/profile.txt fixtures/calc/bin/edited; test $$? = 1
	@printf '\n== The arms of a biased if/else swapped\n'
	$(BIN)/samplecheck fixtures/calc/profile.txt fixtures/calc/bin/swapped
	@printf '\n== The block weights of that function\n'
	$(BIN)/samplecheck explain --source-root fixtures/calc/swapped fixtures/calc/profile.txt fixtures/calc/bin/swapped parse_factor

test: setup
	$(BIN)/pytest --loops=compiled $(ARGS)

# A copy of the package without its extension modules comes first on the path.
test-interpreted: .venv/installed
	@rm -rf build/interpreted && mkdir -p build/interpreted
	@cp -R src/samplecheck build/interpreted && find build/interpreted -name '*.so' -delete
	PYTHONPATH="$(CURDIR)/build/interpreted" $(BIN)/pytest --loops=interpreted $(ARGS)

oracle: setup
	$(BIN)/pytest --loops=compiled tests/oracles $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src

format: .venv/installed
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

fixtures:
	for recipe in fixtures/*/rebuild.sh; do bash "$$recipe" || exit; done

picture: setup
	$(SCRIPT) support.browser docs/report.png
	pngquant --force --strip --nofs --ext .png docs/report.png

accuracy: setup
	$(SCRIPT) accuracy.build "$(CORPUS)" $(SUBJECTS)
	$(SCRIPT) accuracy.score "$(CORPUS)" $(if $(SCORES),--only $(SCORES))

bench: setup
	$(SCRIPT) benchmarks.inputs "$(LARGE)"
	$(SCRIPT) benchmarks.run "$(LARGE)" $(ARGS)

clean:
	rm -rf .venv build dist wheelhouse
	find src -name '*.so' -delete
