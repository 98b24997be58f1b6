#!/usr/bin/env bash
# Installs what the `servers` tests in tests/ship need.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$PWD/.cache/ship

# Debian's Python too, since an unprivileged user may not reach one in root's home.
packages=(libgomp1 python3-pip python3-venv shellcheck tini)
command -v npm >/dev/null || packages+=(npm)
command -v systemd-analyze >/dev/null || packages+=(systemd)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${packages[@]}"
fi

# Debian's Compose and Caddy are too old for the files in deploy/.
if [ ! -x "$tools/bin/caddy" ]; then
    command -v micromamba >/dev/null || { echo "$0 needs micromamba on the PATH" >&2; exit 1; }
    rm -rf "$tools"
    micromamba create --yes --quiet --prefix "$tools" --channel conda-forge 'caddy>=2.11.2' docker-compose
fi

if [ ! -x "$tools/node_modules/.bin/dockerfile-utils" ]; then
    npm install --silent --no-audit --ignore-scripts --prefix "$tools" dockerfile-utils@0.16.3
fi
