PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# By Debian's names: EGL for pyrender, a screen for the projector, a browser, and USB for RealSense.
PACKAGES := libegl1 libgl1-mesa-dri libgl1 libglu1-mesa xvfb chromium fonts-dejavu-core libusb-1.0-0
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test quick check real figures system-packages

# Install, then generate, train and recognise, with pictures in demo/.
demo: $(VENV)/.installed
	$(BIN)/handfarm demo -o demo

# Install everything, then run every check.
test: system-packages $(VENV)/.installed-dev $(BIN)/weed
	$(MAKE) check

# The tests that take no time and need no system package.
quick: $(VENV)/.installed-dev
	$(BIN)/pytest -q -m "not slow" -n auto --maxprocesses 4 --dist loadfile

# Run every check in an environment that is ready: make check VENV=path/to/venv
# mypy names a package after its folder, so it reads the checkout through a link.
check:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	links=$$(mktemp -d) && trap 'rm -r "$$links"' EXIT && \
		ln -s "$(CURDIR)" "$$links/handfarm" && MYPYPATH="$$links" $(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

# Score default models on real captures, which are not part of the project: make real DATA=FOLDER
real: $(VENV)/.installed
	@test -d "$(DATA)" || { echo "Give the folder of real sets: make real DATA=FOLDER"; exit 1; }
	$(BIN)/python benchmarks/real.py "$(DATA)"

# Run the benchmarks behind docs/figures.md, or go on doing so. Results are put in figures/.
# make figures DATA=FOLDER [ONLY="NAME..."] [RELEASE=FOLDER] [MEDIAPIPE=PYTHON]
figures: $(VENV)/.installed-dev
	$(BIN)/pip install -q faiss-cpu torchsom
	set -f; $(BIN)/python benchmarks/figures.py $(ONLY) \
		--data "$(DATA)" --release "$(RELEASE)" --mediapipe "$(MEDIAPIPE)"

system-packages:
	@if ! command -v apt-get >/dev/null; then \
		echo "No apt-get: some tests need what Debian calls $(PACKAGES)."; \
	elif [ "$$(dpkg-query -W -f '$${Package} $${db:Status-Status}\n' $(PACKAGES) 2>/dev/null \
			| sort -u | grep -c ' installed$$')" -lt $(words $(PACKAGES)) ]; then \
		$(SUDO) apt-get update && $(SUDO) env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y --no-install-recommends $(PACKAGES); \
	fi

# The S3 server that the tests start.
$(BIN)/weed: | $(BIN)/pip
	@command -v micromamba >/dev/null || { echo "Install micromamba, which fetches SeaweedFS."; exit 1; }
	micromamba create -y -q -p "$(abspath $(VENV))/seaweedfs" -c conda-forge seaweedfs
	ln -sf ../seaweedfs/bin/weed $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install torch==2.13.0
	$(BIN)/pip install -e '.[gl,learn,cluster,s3,projector,realsense,kinect,exr,pcd,dev]'
	touch $@ $(VENV)/.installed
