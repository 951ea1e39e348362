PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint bench libraries browser

install: libraries
	@echo "Installed. Put the commands on your path with: . $(BIN)/activate"

demo: libraries
	$(BIN)/python -m farlane.demo

test: libraries browser
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(INSTALLED) node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npm run --silent check

bench: libraries browser
	$(BIN)/python -m benchmarks $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Farlane needs Python 3.11: make PYTHON=python3.11")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { echo "Python's venv is missing: sudo apt-get install python3-venv"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

node_modules: package.json
	npm install --no-audit --no-fund
	touch $@

libraries: $(INSTALLED)
	@$(BIN)/python -c 'import cv2' 2>/dev/null || { echo "OpenCV lacks a system library: sudo apt-get install libgl1 libglib2.0-0"; exit 1; }

browser:
	@command -v chromium chromium-browser google-chrome >/dev/null || { echo "The page's tests need Chromium: sudo apt-get install chromium"; exit 1; }
