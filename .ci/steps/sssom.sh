#!/usr/bin/env bash
# Installs sssom-py for tests/servers/sssom_test.py, apart because it brings sixty packages.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [ ! -x .cache/sssom/bin/sssom ]; then
    .venv/bin/uv venv --quiet --clear --python .venv/bin/python .cache/sssom
    .venv/bin/uv pip install --quiet --python .cache/sssom sssom==0.4.21
fi
