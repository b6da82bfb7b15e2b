# The first Python that is new enough, unless you choose one: make demo PYTHON=/path/to/python
CANDIDATES := python3 python3.14 python3.13 python3.12 python3.11 python
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for name in $(CANDIDATES); do $$name $(NEW_ENOUGH) && echo $$name && break; done)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test bench

demo: $(VENV)/.core
	$(BIN)/simnet demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

# An environment that an old Python made, or that has no pip, gets a new interpreter.
$(VENV)/.core: setup.cfg
	@if ! { $(BIN)/python $(NEW_ENOUGH) && $(BIN)/python -c 'import pip' 2>/dev/null; }; then \
	  if ! $(or $(PYTHON),false) $(NEW_ENOUGH); then \
	    echo "simnet needs Python 3.11 or later, and found $$($(or $(PYTHON),python3) --version 2>&1)." >&2; \
	    echo "Install one, or name it: make $(or $(MAKECMDGOALS),demo) PYTHON=/path/to/python3.11" >&2; \
	    exit 1; \
	  fi; \
	  echo "$(PYTHON) -m venv $(VENV)"; \
	  if [ -f $(VENV)/pyvenv.cfg ]; then rm -f $(BIN)/python* $(BIN)/pip*; fi; \
	  $(PYTHON) -m venv $(VENV); \
	fi
	$(BIN)/python -m pip install --quiet --prefer-binary -e .
	touch $@

$(VENV)/.test $(VENV)/.bench: $(VENV)/.%: $(VENV)/.core
	$(BIN)/python -m pip install --quiet --prefer-binary -e ".[$*]"
	touch $@
