"""A service on a small knowledge base, in this process or as a real server."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, suppress

import pytest

from tests.servers.support import free_port

PEOPLE = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
:ada rdfs:label "Ada Lovelace" ; skos:altLabel "Augusta Byron" ; rdfs:comment "mathematician" .
:babbage rdfs:label "Charles Babbage" ; rdfs:comment "inventor of the Analytical Engine" .
:somerville rdfs:label "Mary Somerville" ; rdfs:comment "science writer" .
:london rdfs:label "London" ; rdfs:comment "capital of England" .
:london-ontario rdfs:label "London" ; rdfs:comment "city in Canada" .
"""


@pytest.fixture(autouse=True)
def no_settings_from_the_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("LINKWRIGHT_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def people_kb(tmp_path):
    path = tmp_path / "people.ttl"
    path.write_text(PEOPLE)
    return path


@pytest.fixture
def make_service(tmp_path, people_kb):
    """Takes what `load_settings` does. A second call is another process on the same data."""
    from recommender.services.runtime import import_numeric_libraries
    from recommender.services.service import Service
    from recommender.services.worker.kb_sync import index_files
    from recommender.services.worker.loop import Worker
    from recommender.settings import load_settings

    def make(run_worker=False, prepare=lambda _: None, **stated):
        if not stated.keys() & {"kb", "knowledge_bases", "config"}:
            stated["kb"] = [people_kb]
        settings = load_settings(**{"data_dir": tmp_path / "data", "embeddings": "off"} | stated)
        index_files(settings)
        service = Service(settings)
        opened.callback(service.close)
        # Python 3.11's parser can fail when a thread imports or opens an index while another
        # builds an app.
        prepare(service)
        if run_worker:
            import_numeric_libraries()
            worker = Worker(service)
            worker.start()
            opened.callback(worker.stop, timeout=30)
        return service

    with ExitStack() as opened:
        yield make


@pytest.fixture
def make_client(make_service):
    """Flask's test client. Pass `run_worker=True` for anything that waits for a job."""
    from recommender.web.app import create_app

    def make(**stated):
        apps = []
        service = make_service(prepare=lambda one: apps.append(create_app(one)), **stated)
        client = apps[0].test_client()
        client.service = service
        return client

    return make


@pytest.fixture
def client(make_client):
    return make_client(run_worker=True)


def eventually(check, seconds=120):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up after {seconds} s"
        time.sleep(0.05)
    return result


class Process:
    """The linkwright command, running in a process group of its own."""

    def __init__(self, arguments, log, env):
        self.log = log
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "recommender.cli", *map(str, arguments)],
                env=os.environ | {"LINKWRIGHT_EMBEDDINGS": "off"} | env,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Server(Process):
    def __init__(self, arguments, log, env, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        super().__init__(["serve", "--port", port, *arguments], log, env)

    def call(self, path, body=None, method=None):
        """The status and the body of the answer."""
        request = urllib.request.Request(self.url + path, body, method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(request, timeout=120) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def json(self, path):
        return json.loads(self.call(path)[1])

    def healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError):
            return self.call("/health")[0] == 200


@pytest.fixture
def start_server(tmp_path):
    """Runs `linkwright serve` with the given arguments until the test ends."""

    def start(*arguments, env=None, port=None):
        port = port or free_port()
        env = {"LINKWRIGHT_DATA_DIR": str(tmp_path / "data")} | (env or {})
        server = Server(arguments, tmp_path / f"server-{port}.log", env, port)
        running.callback(server.kill)
        eventually(server.healthy)
        return server

    with ExitStack() as running:
        yield start
