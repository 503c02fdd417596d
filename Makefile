PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# What pyrender needs to draw through EGL with no screen or GPU, by Debian's names.
GL_PACKAGES := libegl1 libgl1-mesa-dri libgl1 libglu1-mesa
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test check gl-libraries

# Install, then generate, train and recognise, with pictures in demo/.
demo: $(VENV)/.installed
	$(BIN)/handfarm demo -o demo

# Install everything, then run every check.
test: gl-libraries $(VENV)/.installed-dev
	$(MAKE) check

# Run every check in an environment that is ready: make check VENV=path/to/venv
# mypy names a package after its folder, so it reads the checkout through a link.
check:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	links=$$(mktemp -d) && trap 'rm -r "$$links"' EXIT && \
		ln -s "$(CURDIR)" "$$links/handfarm" && MYPYPATH="$$links" $(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

gl-libraries:
	@if ! command -v apt-get >/dev/null; then \
		echo "No apt-get: the pyrender tests need your system's EGL, GL and GLU libraries."; \
	elif [ "$$(dpkg-query -W -f '$${Package} $${db:Status-Status}\n' $(GL_PACKAGES) 2>/dev/null \
			| sort -u | grep -c ' installed$$')" -lt $(words $(GL_PACKAGES)) ]; then \
		$(SUDO) apt-get update && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y --no-install-recommends $(GL_PACKAGES); \
	fi

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install torch==2.13.0
	$(BIN)/pip install -e '.[gl,learn,dev]'
	touch $@ $(VENV)/.installed
