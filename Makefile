# Every target does its own set-up in .venv.
# Without a GPU, add TORCH=cpu to the first call: it saves several GB of CUDA libraries.
PYTHON ?= python3
TORCH ?=
ARGS ?=

BIN := .venv/bin
UV := $(BIN)/uv
INSTALL := $(UV) pip install --python $(BIN)/python $(if $(TORCH),--torch-backend $(TORCH))

.PHONY: help demo install test lint image pins

help:
	@echo 'make demo     serve a bundled example (options: ARGS="--port 5001")'
	@echo 'make install  install the linkwright command into .venv/bin'
	@echo 'make test     lint, check types and imports, and run the tests'
	@echo 'make image    build the Dockerfile with buildah and try the result (as root)'
	@echo 'make pins     update deploy/requirements.txt from setup.cfg'

demo: .venv/installed-demo
	@$(BIN)/linkwright demo $(ARGS)

install: .venv/installed
	@$(BIN)/python -m compileall -q kb recommender

test: lint install
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

image: .venv/installed-dev
	@command -v buildah >/dev/null && command -v debootstrap >/dev/null || \
		{ echo 'Install them first: apt-get install buildah debootstrap'; exit 1; }
	TORCH=$(TORCH) $(BIN)/pytest -m image $(ARGS)

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'Linkwright needs Python 3.11 or later. Name one: make PYTHON=python3.12 ...'; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# Compiling takes longer than the rest of the install, so leave it to imports where they may.
.venv/installed-demo: setup.cfg | $(UV)
	$(INSTALL) $(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode) --editable .
	@touch $@

.venv/installed: setup.cfg | $(UV)
	$(INSTALL) --compile-bytecode --editable .
	@touch .venv/installed-demo $@

# The tests run on the versions that the image ships.
.venv/installed-dev: setup.cfg deploy/requirements.txt | $(UV)
	$(INSTALL) --compile-bytecode --constraint deploy/requirements.txt --editable '.[cluster,dev]'
	@touch .venv/installed-demo .venv/installed $@

# Keeps the versions that still fit; ARGS=--upgrade takes the newest. The image installs the CPU
# build of torch, which needs none of the GPU packages that the default build brings.
pins: | $(UV)
	$(UV) pip compile setup.cfg --extra cluster --python-version 3.11 --python-platform linux \
		--no-annotate --custom-compile-command 'make pins' --quiet $(ARGS) \
		--output-file deploy/requirements.txt
	sed -i.bak -E '/^(cuda-|nvidia-|triton==)/d' deploy/requirements.txt
	@rm deploy/requirements.txt.bak
