"""The knowledge base contract against real Fuseki and Virtuoso."""

import pytest

from kb.errors import KnowledgeBaseError
from tests.kb.contract import ROW_CAP, EndpointContract, LiveContract
from tests.kb.support import PREFIXES, SAMPLE, SAMPLE_ENTITIES, opened, short
from tests.servers.fuseki import fuseki
from tests.servers.virtuoso import virtuoso

pytestmark = pytest.mark.servers


@pytest.fixture
def store(server):
    server.clear()
    return server


class TestFuseki(EndpointContract, LiveContract):
    dialect = "fuseki"

    @pytest.fixture(scope="class")
    @staticmethod
    def server(tmp_path_factory):
        with fuseki(tmp_path_factory.mktemp("fuseki")) as started:
            yield started

    def test_live_search_is_fuzzy_and_ignores_accents(self, store, tmp_path):
        store.load(SAMPLE)
        kb = opened(tmp_path, store.source, live="fuseki")
        found = kb.similar(["Felym Oneill", "Emile", "北京"], 5)
        assert [short(matches)[0] for matches in found] == ["phelim", "emile", "北京"]

    def test_names_outside_the_text_index_are_an_error(self, store, tmp_path):
        store.load(PREFIXES + ':cork gn:name "Cork" .')
        with pytest.raises(KnowledgeBaseError, match="does not find its own name 'Cork'"):
            opened(tmp_path, store.source, live="fuseki")


class TestVirtuoso(EndpointContract, LiveContract):
    dialect = "virtuoso"

    @pytest.fixture(scope="class")
    @staticmethod
    def server(tmp_path_factory):
        with virtuoso(tmp_path_factory.mktemp("virtuoso"), ROW_CAP) as started:
            yield started

    def test_a_row_cap_costs_no_mention_its_hits(self, store, tmp_path):
        names = ["Alder", "Birch", "Cedar", "Elder"]
        store.load(
            PREFIXES
            + "".join(
                f':{n}{i} rdfs:label "{n} {i}" .\n' for n in names for i in range(ROW_CAP // 3)
            )
        )
        found = opened(tmp_path, store.source, live="virtuoso").similar(names, ROW_CAP)
        assert [len(matches) for matches in found] == [ROW_CAP // 3] * 4

    def test_its_authenticated_endpoint_wants_digest(self, store, tmp_path):
        store.load(SAMPLE)
        store.add_reader("ada", "engine")
        source = store.source + "-auth"
        assert len(opened(tmp_path, source, username="ada", password="engine")) == SAMPLE_ENTITIES
        with pytest.raises(KnowledgeBaseError, match="401"):
            opened(tmp_path / "other", source, username="ada", password="wrong")
