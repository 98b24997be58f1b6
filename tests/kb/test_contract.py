import pytest
from pyoxigraph import NamedNode, RdfFormat, Store

from tests.kb.contract import ROW_CAP, Contract, EndpointContract
from tests.kb.standins import Endpoint, Inception


class File:
    def __init__(self, path):
        self.source = path
        self._store = Store()

    def load(self, turtle, graph=None):
        self._store.load(turtle, RdfFormat.TURTLE, to_graph=graph and NamedNode(graph))
        self._store.dump(self.source)


class TestFile(Contract):
    @pytest.fixture
    def store(self, tmp_path):
        return File(tmp_path / "kb.trig")


class TestCappedEndpoint(EndpointContract):
    @pytest.fixture
    def store(self):
        with Endpoint(ROW_CAP) as endpoint:
            yield endpoint


class TestInceptionApi(EndpointContract):
    @pytest.fixture
    def store(self):
        with Inception() as endpoint:
            yield endpoint
