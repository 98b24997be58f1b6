import pytest

from recommender.errors import InvalidInput
from recommender.linking.method import BEST_ONLY, DEFAULT_EMBEDDING_MODEL, MATCHER
from recommender.settings import load_settings


@pytest.fixture
def from_file(tmp_path):
    def load(text, **flags):
        (tmp_path / "linkwright.toml").write_text(text, newline="")
        return load_settings(tmp_path / "linkwright.toml", **flags)

    return load


def test_kb_alone_gives_three_recommenders():
    settings = load_settings(kb=["a/people.ttl.gz", "b/people.csv", "http://u:p@w@h/ds/sparql"])
    assert list(settings.knowledge_bases) == ["people", "people-2", "ds"]
    linker, best, matcher = settings.recommenders.values()
    assert linker.knowledge_bases == best.knowledge_bases == ("people", "people-2", "ds")
    assert (best.model, best.offer) == ("linker", BEST_ONLY)
    assert (matcher.knowledge_bases, matcher.method) == ((), MATCHER)


def test_flags_beat_variables_which_beat_the_file(from_file, monkeypatch):
    monkeypatch.setenv("LINKWRIGHT_PORT", "2")
    monkeypatch.setenv("LINKWRIGHT_HOST", "variable")
    monkeypatch.setenv("LINKWRIGHT_TOKEN", "")
    settings = from_file(
        'port = 1\nhost = "file"\ntoken = "from-the-file-0123"', host="flag", port=None
    )
    assert (settings.host, settings.port) == ("flag", 2)
    assert settings.token.get_secret_value() == "from-the-file-0123"


def test_a_variable_supplies_a_secret_that_the_file_leaves_out(from_file, monkeypatch):
    monkeypatch.setenv("LINKWRIGHT_KNOWLEDGE_BASES__OUR_PEOPLE__PASSWORD", "1234")
    settings = from_file('[knowledge_bases.Our-people]\nsource = "http://h/ds"\nusername = "me"')
    assert settings.knowledge_bases["Our-people"].password.get_secret_value() == "1234"


def test_paths_are_relative_to_the_file_however_it_was_saved(from_file, tmp_path):
    settings = from_file('\ufeffdata_dir = "d"\r\n[knowledge_bases]\r\npeople = "p.ttl"\r\n')
    assert settings.data_dir == tmp_path / "d"
    assert settings.knowledge_bases["people"].source == str(tmp_path / "p.ttl")


def test_embeddings_are_on_unless_switched_off(from_file, monkeypatch):
    assert load_settings().embeddings == DEFAULT_EMBEDDING_MODEL
    assert from_file("embeddings = false").embeddings is None
    monkeypatch.setenv("LINKWRIGHT_EMBEDDINGS", "Off")
    assert load_settings().embeddings is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prot = 1", "prot: there is no such setting"),
        ("port = 70000", "port"),
        ("port = x", "line 1"),
        ("knowledge_bases = 3", "knowledge_bases"),
        ("[recommenders.status]", "uses this path"),
        ('[recommenders."a b"]', "ASCII letters"),
        ('[recommenders.a]\nknowledge_bases = ["x"]', "no knowledge base 'x'"),
        ('[recommenders.a]\nmodel = "a"', "no model of its own"),
        ('[recommenders.a]\n[recommenders.b]\nmodel = "a"\nranker = "ranksvm"', "b.ranker"),
        ('[tokens.a]\nvalue = "hunter2-and-then-some"\nrecommenders = ["x"]', "no recommender 'x'"),
        ('token = "hunter2"', "could be guessed"),
        (f'token = "{"ab" * 20}"', "could be guessed"),
        ('[tokens.a]\nvalue = "hunter2"\nrecommenders = []', "could be guessed"),
        ('token = "hunter2/"', "goes into URLs"),
        ('[knowledge_bases.a]\nsource = "http://u:hunter2@h/"\nlive = "x"', "a.live"),
    ],
)
def test_a_mistake_is_named_and_no_secret_repeated(from_file, text, cause):
    with pytest.raises(InvalidInput, match=cause) as refusal:
        from_file(text)
    assert "hunter2" not in str(refusal.value)


def test_a_scope_narrows_the_named_knowledge_bases_or_else_all(from_file, monkeypatch):
    def scopes(**flags):
        settings = from_file('[knowledge_bases]\nold = "old.ttl"', **flags)
        return {name: base.scope for name, base in settings.knowledge_bases.items()}

    assert scopes(kb=["new.ttl"], scope=["urn:a"]) == {"old": (), "new": ("urn:a",)}
    monkeypatch.setenv("LINKWRIGHT_SCOPE", "urn:a urn:b")
    assert scopes() == {"old": ("urn:a", "urn:b")}
    with pytest.raises(InvalidInput, match="--kb"):
        load_settings()


def test_a_file_that_still_names_a_queue_is_read(from_file):
    assert from_file('queue_url = "redis://queue:6379/0"\nport = 1').port == 1


def test_tei_registers_become_one_knowledge_base(from_file, tmp_path, monkeypatch):
    (tmp_path / "indices").mkdir()
    monkeypatch.chdir(tmp_path / "indices")
    for name in ("people.xml", "places.xml"):
        (tmp_path / name).write_text('<TEI xmlns="http://www.tei-c.org/ns/1.0"><text/></TEI>')
    settings = load_settings(kb=[".", "terms.ttl", "../people.xml", "../places.xml"])
    assert list(settings.knowledge_bases) == ["indices", "terms"]
    assert {path.name for path in settings.input_files} >= {"people.xml", "places.xml"}
    stated = from_file('[knowledge_bases.a]\nsource = "a.xml"\nfurther_sources = ["b.xml"]')
    assert stated.input_files == [tmp_path / "a.xml", tmp_path / "b.xml"]


def test_a_contact_goes_to_the_knowledge_bases_without_one(from_file, monkeypatch):
    monkeypatch.setenv("LINKWRIGHT_CONTACT", "lab@example.org")
    stated = '[knowledge_bases]\na = "a.ttl"\nb = {source = "b.ttl", contact = "b@example.org"}'
    bases = from_file(stated, kb=["c.ttl"]).knowledge_bases.values()
    assert [base.contact[:2] for base in bases] == ["la", "b@", "la"]


def test_variables_apply_to_the_knowledge_base_that_kb_names(monkeypatch):
    monkeypatch.setenv("LINKWRIGHT_KNOWLEDGE_BASES__OUR_PEOPLE__BASE_IRI", "https://a.example/")
    monkeypatch.setenv("LINKWRIGHT_KNOWLEDGE_BASES__OUR_PEOPLE_2__BASE_IRI", "https://b.example/")
    monkeypatch.setenv("LINKWRIGHT_KNOWLEDGE_BASES__PLACES__SOURCE", "places.ttl")
    settings = load_settings(kb=["a/Our people.csv", "b/Our people.csv", "places.csv"])
    assert {name: base.base_iri for name, base in settings.knowledge_bases.items()} == {
        "places": None,
        "Our-people": "https://a.example/",
        "Our-people-2": "https://b.example/",
        "places-2": None,
    }
