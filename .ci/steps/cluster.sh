#!/usr/bin/env bash
# Installs PostgreSQL for tests/servers/cluster_test.py.
set -euo pipefail

if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -qq -y --no-install-recommends \
        -o DPkg::Lock::Timeout=300 postgresql
fi
