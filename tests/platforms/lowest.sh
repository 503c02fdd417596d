#!/bin/sh
# Install the lowest versions that pyproject.toml allows, with uv, and run the demo on them.
set -eu
source=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
uv venv -q --python "${PYTHON:-3.11}" venv
uv pip install --python venv --resolution lowest-direct --only-binary :all: \
    -r "$source/pyproject.toml" --extra cluster --extra s3
uv pip install -q --python venv --no-deps "$source"
venv/bin/python -c 'from handfarm.api import *; import handfarm.core.jobs.connection, handfarm.core.storage.s3'
venv/bin/handfarm demo "$@"
