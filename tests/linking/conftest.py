import pytest

from kb.entity import Entity
from kb.index.local import Index, build_index
from recommender.linking.linker import Linker
from recommender.linking.method import Method


@pytest.fixture
def make_kb(tmp_path_factory):
    def make(*entities):
        folder = tmp_path_factory.mktemp("index")
        build_index([Entity(e, (e,)) if isinstance(e, str) else e for e in entities], folder)
        return Index(folder)

    return make


@pytest.fixture
def make_linker(make_kb):
    """A plain string is an entity whose IRI is its label."""
    return lambda *entities, **method: Linker(make_kb(*entities), Method(**method))
