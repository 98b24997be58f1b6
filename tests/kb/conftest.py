import time

import pytest

from tests.kb.standins import Endpoint
from tests.kb.support import SAMPLE


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        server.load(SAMPLE)
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between retries, which are recorded and not taken."""
    taken = []
    monkeypatch.setattr("kb.sparql.endpoint._sleep", taken.append)
    return taken


@pytest.fixture
def later(monkeypatch):
    """Moves the calendar on by some seconds."""

    def advance(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return advance
