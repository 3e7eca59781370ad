# Needs only Python 3.11 or later. Each target installs what it lacks into .venv.

BIN := .venv/bin
RUNTIME := .venv/.runtime
DEV := .venv/.dev
BENCH := .venv/.bench
DOCS := .venv/.docs
# The tests start many processes, each of which would compile Jalon again.
unexport PYTHONDONTWRITEBYTECODE
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)

.PHONY: help demo test quick lint docs upgrade bench installs model eval explore mutants origins faults retail constraints

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.* ## /\1|/p' Makefile | awk -F '|' '{ printf "make %-12s %s\n", $$1, $$2 }'

demo: $(RUNTIME) ## Run the shop's refund plan through its gate, with no key and no model
	$(BIN)/jalon run --plan examples/shop/refund.yaml -c examples/shop $$(test -t 0 && test -t 2 || echo --yes)

test: $(DEV) ## Run the tests, which install Temporal, PostgreSQL and a small model on first use
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

quick: $(DEV) ## Run the tests that need no server, in under a minute
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not server' $(ARGS)

lint: $(DEV) ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright
	$(BIN)/lint-imports

docs: $(DOCS) ## Build the manual as a site into site/
	$(BIN)/mkdocs build --strict

upgrade: $(DEV) ## Start runs with the released commit and finish them with the working tree, on SQLite and PostgreSQL
	$(BIN)/python -m scripts.upgrade $(ARGS)

installs: $(DEV) ## Install the last commit as a wheel and from git, on Python 3.11 and 3.13, and try each
	$(BIN)/python scripts/installs.py $(ARGS)

model: $(DEV) ## Serve a small real model on this computer
	$(BIN)/python scripts/model.py $(ARGS)

bench: $(BENCH) ## Measure speed beside bare Temporal, LangGraph and DBOS; ARGS=ROW runs one row
	$(BIN)/python -m benchmarks.speed $(ARGS)

eval: $(DEV) ## Measure quality on the public data in DATA=FOLDER and, with MODEL=NAME, that of a model
	$(if $(DATA),,$(error Name the folder that holds nestful/ and bfcl/: make eval DATA=FOLDER [MODEL=NAME]))
	$(BIN)/python -m benchmarks.quality.nestful "$(DATA)"
	$(BIN)/python -m benchmarks.quality.bfcl "$(DATA)" $(if $(MODEL),--model "$(MODEL)")
	$(if $(MODEL),$(BIN)/python -m benchmarks.quality.critic --model "$(MODEL)")
	$(if $(MODEL),$(BIN)/python -m benchmarks.quality.modes --model "$(MODEL)")

explore: $(DEV) ## Search every order of a write's steps and faults, then again with planted bugs
	$(BIN)/python -m benchmarks.explore $(ARGS)

mutants: $(DEV) ## Plant small bugs in the authorisation code and the record of writes, and count those caught
	$(BIN)/python scripts/mutants.py $(ARGS)

origins: $(DEV) ## Test that planted text steers no call, then remove each rule of origins and see the tests fail
	$(BIN)/pytest tests/workflows/test_planted_text.py
	$(BIN)/python -m scripts.origins $(ARGS)

faults: $(DEV) ## Land 500 faults on runs of every mode, then time a recovery
	$(BIN)/python -m benchmarks.faults.storm $(ARGS)
	$(BIN)/python -m benchmarks.faults.recovery

contention: $(DEV) ## Kill workers under 50 runs that share once keys, locks and a rate
	$(BIN)/python -m benchmarks.faults.contention $(ARGS)

retail: $(DEV) ## Run the retail tasks of tau2-bench in DATA=FOLDER, kill their worker, and count approvals
	$(if $(DATA),,$(error Name the folder that holds db.json and tasks.json: make retail DATA=FOLDER))
	$(BIN)/python -m benchmarks.retail "$(DATA)" $(ARGS)
	$(BIN)/python -m benchmarks.retail.approvals "$(DATA)"

constraints: $(DEV) ## Pin what pyproject.toml has gained; ARGS=--upgrade moves every pin
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dev --extra bench --extra docs --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make constraints' --output-file constraints.txt $(ARGS)

# uv is many times faster than pip, which takes over where only pip's own settings reach an index.
install = $(BIN)/uv pip install --compile-bytecode --python $(BIN)/python $(1) || $(BIN)/pip install $(1)
EDITABLE := --quiet --constraint constraints.txt --editable

$(BIN)/uv:
	$(or $(PYTHON),$(error Jalon needs Python 3.11 or later: install it, or name it with PYTHON=/path/to/python)) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

$(RUNTIME): pyproject.toml constraints.txt | $(BIN)/uv
	@echo 'Installing Jalon into .venv'
	@$(call install,$(EDITABLE) .)
	@touch $@

$(DEV): pyproject.toml constraints.txt | $(BIN)/uv
	@echo 'Installing Jalon and its development tools into .venv'
	@$(call install,$(EDITABLE) '.[dev]')
	@touch $@ $(RUNTIME)

$(BENCH): pyproject.toml constraints.txt | $(BIN)/uv
	@echo 'Installing Jalon, LangGraph and DBOS into .venv'
	@$(call install,$(EDITABLE) '.[bench]')
	@touch $@ $(RUNTIME)

$(DOCS): pyproject.toml constraints.txt | $(BIN)/uv
	@echo 'Installing Jalon and MkDocs into .venv'
	@$(call install,$(EDITABLE) '.[docs]')
	@touch $@ $(RUNTIME)
