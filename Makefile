# See docs/development.md. Every target sets up what it needs in .venv.
PYTHON ?= python3
CORPUS ?= build/corpus
LARGE ?= build/large

BIN := .venv/bin
CALC := fixtures/calc
DEMO := build/demo
SCRIPT := PYTHONPATH=tests $(BIN)/python -m
INSTALL := SAMPLECHECK_COMPILE=never $(BIN)/pip install --quiet --editable
# An extension module hides its source, and holds constants and types of the modules that it imports.
# So the stamp of a build is named by the content of all sources.
STAMP := .venv/loops-$(firstword $(shell find pyproject.toml src -name '*.py' -o -name '*.toml' \
	| LC_ALL=C sort | xargs sha256sum | sha256sum))
DISCARD := rm -f .venv/loops-* && find src -name '*.so' -delete
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: setup optimised demo picture test test-interpreted oracle lint format fixtures accuracy bench clean
.NOTPARALLEL:

# The development build, or the one that a wheel holds. The second serves for both until the next edit.
setup: BUILD := MYPYC_OPT_LEVEL=0
optimised: BUILD := MYPYC_OPT_LEVEL=3 SAMPLECHECK_COMPILE=always
setup optimised: .venv/tools
	@test -e $(STAMP)-$@ || test -e $(STAMP)-optimised || { \
		echo '== Compiling the loops ($(BUILD))' && $(DISCARD) && \
		$(BUILD) $(BIN)/hatchling build --hooks-only --target wheel:editable && \
		$(BIN)/python -m compileall -q src && touch $(STAMP)-$@; }

.venv/runtime: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	@echo '== Creating .venv'
	@$(DISCARD)
	$(PYTHON) -m venv .venv
	@echo '== Installing samplecheck and the libraries that it runs on'
	$(INSTALL) .
	@touch $@

.venv/tools: .venv/runtime
	@echo '== Installing the tools that compile, test and lint'
	@$(DISCARD)
	$(INSTALL) '.[dev]'
	@touch $@

# The fixtures are small, so the demo compiles nothing.
demo: .venv/runtime
	@test -e $(STAMP)-setup || test -e $(STAMP)-optimised || { $(DISCARD); }
	@rm -rf $(DEMO) && mkdir -p $(DEMO) && cp $(CALC)/profile.txt $(DEMO)
	@printf '\n== Lock the profile to the source that was profiled\n'
	$(BIN)/samplecheck lock --source-root $(CALC)/original $(DEMO)/profile.txt $(CALC)/bin/profiled
	@printf '\n== Gate, with no build: three lines inserted, one function renamed, one deleted\n'
	$(BIN)/samplecheck diff --source-root $(CALC)/edited --min-coverage 80 $(DEMO)/profile.txt; test $$? = 1
	@printf '\n== Repair the profile, with no build\n'
	$(BIN)/samplecheck repair --source-root $(CALC)/edited $(DEMO)/profile.txt -o $(DEMO)/repaired.txt
	@printf '\n== The build passes. Only a new profile, locked again, gives back the rest\n'
	$(BIN)/samplecheck --source-root $(CALC)/edited --min-coverage 80 $(DEMO)/repaired.txt $(CALC)/bin/edited
	@printf '\n== Another edit, and its block weights: the arms of a biased if/else swapped\n'
	$(BIN)/samplecheck explain --source-root $(CALC)/swapped $(DEMO)/profile.txt $(CALC)/bin/swapped parse_factor

test: setup
	$(BIN)/pytest --loops=compiled $(ARGS)

# A copy of the package without its extension modules comes first on the path.
test-interpreted: .venv/tools
	@rm -rf build/interpreted && mkdir -p build/interpreted
	@cp -R src/samplecheck build/interpreted && find build/interpreted -name '*.so' -delete
	PYTHONPATH="$(CURDIR)/build/interpreted" $(BIN)/pytest --loops=interpreted $(ARGS)

oracle: setup
	$(BIN)/pytest --loops=compiled tests/oracles $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src

format: .venv/tools
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

fixtures:
	for recipe in fixtures/*/rebuild.sh; do bash "$$recipe" || exit; done

picture: setup
	$(SCRIPT) support.browser docs/report.png
	pngquant --force --strip --nofs --ext .png docs/report.png

accuracy: optimised
	$(SCRIPT) accuracy.build "$(CORPUS)" $(SUBJECTS)
	$(SCRIPT) accuracy.score "$(CORPUS)" $(if $(SCORES),--only $(SCORES))

bench: optimised
	$(SCRIPT) benchmarks.inputs "$(LARGE)"
	$(SCRIPT) benchmarks.run "$(LARGE)" $(ARGS)

clean:
	rm -rf .venv build dist wheelhouse
	find src -name '*.so' -delete
