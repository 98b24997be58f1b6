"""`linkwright serve` as real processes."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from recommender.web.admission import MOST_REQUESTS
from recommender.web.server import THREADS
from tests.conftest import Process, eventually
from tests.requests import marked
from tests.servers.support import free_port
from tests.service.support import ADA, ALICE, best_of

LETTER = marked(f"A letter from [Zorblatt Quix|{ADA}] came.")


def worker_pids(server):
    return [int(pid) for pid in re.findall(r"running \(pid (\d+)", server.log.read_text())]


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in {"", "Z"}


def test_an_acknowledged_train_and_its_refit_survive_kill_9(start_server, people_kb):
    server = start_server("--kb", people_kb)
    assert f"{server.url}/linker" in server.log.read_text()
    assert server.call("/linker/train", ALICE.train_body([LETTER]))[0] == 204
    server.kill()

    server = start_server("--kb", people_kb, port=server.port)
    _, reply = server.call("/linker/predict", ALICE.predict_body(marked("To Zorblatt Quix.")))
    assert best_of(ALICE.suggestions(reply)) == {"Zorblatt Quix": ADA}
    eventually(lambda: server.json("/status")["models"][0]["state"] == "fitted")

    os.kill(worker_pids(server)[-1], signal.SIGKILL)
    started = len(worker_pids(server))
    worker = eventually(lambda: worker_pids(server)[started:])[0]
    server.process.kill()
    eventually(lambda: not alive(worker))


def test_several_processes_log_no_secret_and_stop_cleanly(start_server, people_kb):
    env = {
        "TOKEN": "s3cret-of-the-lab",
        "LOG_FORMAT": "json",
        "LOG_LEVEL": "debug",
        "WEB_PROCESSES": "2",
    }
    server = start_server("--kb", people_kb, env={f"LINKWRIGHT_{k}": v for k, v in env.items()})
    assert (
        server.call("/t/s3cret-of-the-lab/linker/train?wait=true", ALICE.train_body([LETTER]))[0]
        == 204
    )
    assert server.call("/t/s3cret-of-the-lab/linker/train", b'{"Zorblatt')[0] == 400
    assert server.call("/t/s3cret-of-the-lab2/status?q=Zorblatt")[0] == 401
    for _ in range(4):
        assert b'status="204"} 1.0' in server.call("/t/s3cret-of-the-lab/metrics")[1]

    server.process.terminate()
    assert server.process.wait(30) == 0
    assert not alive(worker_pids(server)[0])
    log = server.log.read_text()
    assert not re.search("s3cret-of-the-lab|Zorblatt", log)
    events = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert all(event["request_id"] for event in events if event["event"] == "request")
    assert {"route": "/linker/train", "status": 400}.items() <= next(
        event for event in events if event.get("status") == 400
    ).items()


def test_stalled_clients_block_neither_health_nor_later_requests(start_server):
    server = start_server()

    def begin(length):
        client = socket.create_connection(("127.0.0.1", server.port), timeout=30)
        head = f"POST /matcher/train HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}"
        client.sendall(f"{head}\r\n\r\n{{".encode())
        return client

    with begin(10**10) as client:
        assert b" 413 " in client.recv(100)
    assert server.call("/misspelt/train", b" " * 30_000_000)[0] == 404
    assert server.json("/status?" + "x" * 10_000)["status"] == 414
    with ExitStack() as clients:
        for _ in range(MOST_REQUESTS + 10):
            clients.enter_context(begin(1000))
        eventually(lambda: server.call("/status")[0] == 503)
        assert server.json("/health") == {"status": "ok"}
    eventually(lambda: server.call("/status")[0] == 200)


def test_clients_that_stop_inside_the_headers_are_dropped(start_server):
    server = start_server()
    with ExitStack() as stack:
        address = "127.0.0.1", server.port
        clients = [
            stack.enter_context(socket.create_connection(address, timeout=60))
            for _ in range(THREADS + 20)
        ]
        for client in clients:
            client.sendall(b"GET /status HTTP/1.1\r\nHost: local")
        assert server.json("/health") == {"status": "ok"}
        assert server.call("/status")[0] == 200
        assert clients[0].recv(100) == b""


def test_a_second_service_with_other_settings_is_refused(start_server, people_kb, tmp_path):
    first = start_server("--kb", people_kb)
    replica = start_server("--kb", people_kb)
    other = tmp_path / "places" / people_kb.name
    other.parent.mkdir()
    other.write_text(people_kb.read_text())
    flags = ["--kb", other, "--data-dir", tmp_path / "data"]
    refused = [
        Process([*command, *flags], tmp_path / f"{command[0]}.log", {})
        for command in (["serve", "--port", free_port()], ["worker"])
    ]
    try:
        for each in refused:
            assert each.process.wait(60) == 1
            assert "other settings for the knowledge base 'people'." in each.log.read_text()
    finally:
        for each in (*refused, first, replica):
            each.kill()
    start_server("--kb", other)


def test_a_broken_file_leaves_the_last_index_serving(start_server, people_kb):
    start_server("--kb", people_kb).kill()
    people_kb.write_text("not Turtle")
    server = start_server("--kb", people_kb)
    assert server.json("/health") == {"status": "degraded"}
    assert "people.ttl" in server.json("/status")["problems"][0]
    assert ADA.encode() in server.call("/linker/link", b'{"text": "By Ada Lovelace."}')[1]


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [sys.executable, "-m", "recommender.cli", "serve", "--port", port]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert f"port {port}" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_only_the_worker_pays_for_the_libraries_that_fit(start_server, people_kb):
    server = start_server("--kb", people_kb)
    assert server.call("/linker/train?wait=true", ALICE.train_body([LETTER]))[0] == 204
    assert server.call("/linker/predict", ALICE.predict_body(marked("To Zorblatt Quix.")))[0] == 200
    children = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(server.process.pid)])
    maps = {pid: Path(f"/proc/{pid}/maps").read_text() for pid in map(int, children.split())}
    assert len(maps) == 2
    assert [pid for pid in maps if "/sklearn/" in maps[pid]] == worker_pids(server)
