#!/usr/bin/env bash
# Installs Apache UIMA Java for tests/servers/uima*.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v javac >/dev/null || ! command -v mvn >/dev/null; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -qq -y --no-install-recommends \
        -o DPkg::Lock::Timeout=300 default-jdk-headless maven
fi

if ! cmp -s tests/servers/uima/pom.xml .cache/uima/pom.xml; then
    rm -rf .cache/uima
    mvn --batch-mode --quiet --file tests/servers/uima/pom.xml \
        dependency:copy-dependencies -DoutputDirectory="$PWD/.cache/uima"
    cp tests/servers/uima/pom.xml .cache/uima/
fi
