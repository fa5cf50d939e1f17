PYTHON ?= python3
BIN := .venv/bin
# uv installs in seconds what takes pip minutes.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt
WITH_TOOLS := PATH="$(CURDIR)/.venv/tools/chosen:$$PATH"

.PHONY: demo test test-tools lint docs benchmark

demo: .venv/installed
	$(BIN)/certeza demo

# Many tests wait on a server or a browser, so one more worker than two cores keeps both busy.
# Tests start hundreds of processes, which would each compile the source if Python may not cache it.
test: test-tools
	$(BIN)/python -m compileall -q src flows
	$(WITH_TOOLS) $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

# Stan's programs compile sooner together than one by one, as tests would ask for them.
test-tools: .venv/installed-dev .venv/tools/installed
	$(BIN)/certeza doctor

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/mkdocs build
	@echo "The manual is in site/. To read and search it, run $(BIN)/mkdocs serve"

# SHARED holds data/ and baseline/; see docs/benchmarks.md.
benchmark: .venv/tools/installed $(patsubst %,.venv/peers/%/installed,certeza svy svy-sae)
	$(WITH_TOOLS) PYTHONPATH=. $(BIN)/python benchmarks/run.py --shared '$(SHARED)' $(OPTIONS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/installed

.venv/installed-docs: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[docs]'
	touch $@ .venv/installed

# Tests compare with R, whose `survey` is too old in Debian, and open pages in Firefox too.
.venv/tools/installed: | .venv/installed-dev
	$(BIN)/python .ci/conda.py $(CURDIR)/.venv/tools 'r-survey 4.5.*' r-mass r-laeken r-lme4 \
		r-metafor r-jsonlite firefox geckodriver
	mkdir -p .venv/tools/chosen
	ln -sf ../bin/Rscript ../bin/firefox ../bin/geckodriver .venv/tools/chosen
	touch $@

# Every side of a comparison gets the same build of Python. svy-sae needs an older svy.
.venv/peers/%/installed: benchmarks/peers/%.txt constraints.txt | .venv/installed-dev
	$(BIN)/python .ci/conda.py $(CURDIR)/$(@D) 'python 3.12.*'
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode -c constraints.txt -r $<
	touch $@
