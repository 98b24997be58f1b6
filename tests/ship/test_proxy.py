"""deploy/Caddyfile, in front of the real service."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.conftest import eventually
from tests.requests import Annotator, marked
from tests.servers.support import ROOT, free_port, running
from tests.ship.support import best_links, curl, run, tool

pytestmark = pytest.mark.servers

TOKEN = "only-for-this-test"
ADA = "http://example.org/ada"


@contextmanager
def proxy(folder, upstreams, patience="2m"):
    """A function that calls through the proxy."""
    caddy, port = tool("bin/caddy"), free_port()
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -noenc -subj /CN=ca -addext subjectAltName=DNS:localhost"
    run("openssl", *request.split(), "-out", certificate, "-keyout", key)
    env = os.environ | {
        "CADDY_TLS": f"tls {certificate} {key}",
        "LINKWRIGHT_DOMAIN": f"localhost:{port}",
        "LINKWRIGHT_UPSTREAMS": " ".join(f"127.0.0.1:{upstream}" for upstream in upstreams),
        "XDG_DATA_HOME": str(folder),
        "XDG_CONFIG_HOME": str(folder),
    }
    config = json.loads(run(caddy, "adapt", "--config", ROOT / "deploy/Caddyfile", env=env))
    config["admin"] = {"disabled": True}
    config["apps"]["http"]["servers"]["srv0"]["listen"] = [f"127.0.0.1:{port}"]
    stated = re.sub(r'(?<="try_duration": )\d+', f'"{patience}"', json.dumps(config))
    (folder / "caddy.json").write_text(stated)

    def call(path, *options):
        return curl("--cacert", certificate, *options, f"https://localhost:{port}/t/{TOKEN}{path}")

    log = folder / "caddy.log"
    with running([caddy, "run", "--config", folder / "caddy.json"], port, log, env=env):
        yield call
    assert "/t/***/" in log.read_text()
    assert TOKEN not in log.read_text()


def test_a_large_train_passes_with_one_replica_down(tmp_path, start_server, people_kb):
    server = start_server("--kb", people_kb, env={"LINKWRIGHT_TOKEN": TOKEN})
    body = tmp_path / "train.json"
    train = Annotator("alice").train_body([marked(f"The [Enchantress|{ADA}] wrote.")])
    body.write_bytes(b" " * 200_000_000 + train)
    asked = json.dumps({"text": "The Enchantress replied.", "user": "alice"})
    with proxy(tmp_path, [free_port(), server.port]) as call:
        call("/linker/train", "--data-binary", f"@{body}")
        for _ in range(2):
            assert best_links(call("/linker/link", "--data", asked)) == {"Enchantress": ADA}
    body.unlink()


def test_a_request_is_held_until_the_service_is_back(tmp_path, start_server, people_kb):
    port = free_port()
    with proxy(tmp_path, [port]) as call, ThreadPoolExecutor() as pool:
        reply = pool.submit(call, "/linker/link", "--data", '{"text": "Ada Lovelace wrote."}')
        start_server("--kb", people_kb, env={"LINKWRIGHT_TOKEN": TOKEN}, port=port)
        assert best_links(reply.result()) == {"Ada Lovelace": ADA}


def test_the_token_is_masked_in_errors_too(tmp_path):
    with proxy(tmp_path, [free_port()], patience="1ms") as call:
        with pytest.raises(AssertionError, match="502"):
            call("/status", "--referer", f"https://localhost/t/{TOKEN}/", "--oauth2-bearer", TOKEN)
        eventually(lambda: "http.log.error" in (tmp_path / "caddy.log").read_text())
