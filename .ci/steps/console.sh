#!/usr/bin/env bash
# Installs Chromium and axe-core for tests/servers/console*.
set -euo pipefail
cd "$(dirname "$0")/../.."

packages=()
command -v chromium >/dev/null || packages+=(chromium fonts-liberation)
command -v npm >/dev/null || packages+=(npm)
if [ ${#packages[@]} -gt 0 ]; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${packages[@]}"
fi

if [ ! -f .cache/console/node_modules/axe-core/axe.min.js ]; then
    npm install --silent --no-audit --ignore-scripts --prefix .cache/console axe-core@4.14.1
fi
