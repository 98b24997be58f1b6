#!/usr/bin/env bash
# Installs Apache Jena Fuseki and Virtuoso for tests/servers/kb*.
set -euo pipefail
cd "$(dirname "$0")/../.."

# The last Jena release that runs on Java 17. The server's jar includes jena-text.
jena=5.6.0

if ! command -v virtuoso-t >/dev/null || ! command -v mvn >/dev/null; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    # The -bin package starts no system service.
    $as_root apt-get install -qq -y --no-install-recommends \
        -o DPkg::Lock::Timeout=300 virtuoso-opensource-7-bin default-jre-headless maven
fi

if [ ! -f ".cache/fuseki/jena-fuseki-server-$jena.jar" ]; then
    rm -rf .cache/fuseki
    mvn --batch-mode --quiet dependency:copy -DoutputDirectory="$PWD/.cache/fuseki" \
        -Dartifact="org.apache.jena:jena-fuseki-server:$jena"
fi
