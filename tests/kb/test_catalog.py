import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from kb.catalog import UNUSED_SECONDS, Catalog
from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings
from kb.sources.files import read_file
from tests.kb.support import PREFIXES, SAMPLE, catalog_of, catch_up, named, short, villages, written


@pytest.fixture
def path(tmp_path):
    return written(tmp_path / "kb.ttl", SAMPLE)


def builds(catalog):
    reports = []
    catalog.build("kb", reports.append)
    return bool(reports)


def test_rebuilds_only_when_the_content_changes(tmp_path, path):
    assert builds(catalog_of(tmp_path, path))
    os.utime(path)
    assert not builds(catalog_of(tmp_path, path))
    written(path, SAMPLE.replace("Zola", "Loza"))
    assert builds(catalog_of(tmp_path, path))


def test_of_several_at_once_only_one_builds(tmp_path, path):
    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(builds, [catalog_of(tmp_path, path) for _ in range(4)])) == 1


def test_other_settings_never_get_this_index(tmp_path, path):
    catalog_of(tmp_path, path).build("kb")
    with pytest.raises(KnowledgeBaseError, match="no index yet"):
        catalog_of(tmp_path, path, languages="fr").open(["kb"])


def test_a_broken_edit_leaves_the_old_index_until_it_is_mended(tmp_path, path, later):
    worker, web = catalog_of(tmp_path, path), catalog_of(tmp_path, path)
    worker.build("kb")
    later(60)
    for content, degraded, found in (
        (":a :b", True, ["emile"]),
        (PREFIXES + villages(1), False, []),
    ):
        written(path, content)
        catch_up(worker)
        assert web.status("kb").degraded == degraded
        assert named(web.open(["kb"]), "emile zola") == found


def test_after_a_restart_a_broken_file_keeps_its_index(tmp_path, path, later):
    catalog_of(tmp_path, path).build("kb")
    for damage, cause in (
        (lambda: written(path, ":a :b"), "line 1"),
        (path.unlink, "No such file"),
    ):
        damage()
        later(5)
        restarted = catalog_of(tmp_path, path)
        restarted.build("kb")
        assert cause in restarted.status("kb").error
        assert named(restarted.open(["kb"]), "emile zola") == ["emile"]


def test_a_new_file_in_a_registers_folder_is_noticed(tmp_path, later):
    def register(name):
        person = f'<person xml:id="{name}"><persName>{name}</persName></person>'
        content = (
            f'<TEI xmlns="http://www.tei-c.org/ns/1.0"><listPerson>{person}</listPerson></TEI>'
        )
        written(folder / f"{name}.xml", content)

    (folder := tmp_path / "register").mkdir()
    catalog = catalog_of(tmp_path, folder)
    for name in ("Ada", "Bob"):
        register(name)
        later(5)
        catch_up(catalog)
    assert sorted(each.label for each in catalog.open(["kb"])) == ["Ada", "Bob"]


def rows(count):
    return "id,label\n" + "".join(f"v{n},Village {n}\n" for n in range(count))


def test_a_file_whose_copying_has_stalled_is_not_taken(tmp_path, later):
    catalog = catalog_of(tmp_path, path := written(tmp_path / "kb.csv", rows(200)))
    catalog.build("kb")
    later(5)
    for half in (rows(300)[:-4], rows(8)):
        written(path, half)
        catch_up(restarted := catalog_of(tmp_path, path))
        assert (catalog.due(), restarted.status("kb").entities) == ([], 200)
    later(60)
    catalog.update(*catalog.due())
    assert catalog.status("kb").warnings == ("It has shrunk from 200 to 8 entities",)


@pytest.mark.parametrize("half", [rows(8), rows(8) + 'v8,"Vill'])
def test_a_file_that_changes_while_it_is_read_is_read_again(tmp_path, monkeypatch, half):
    def read_while_written(*arguments):
        try:
            return read_file(*arguments)
        finally:
            if path.read_text() == half:
                os.utime(written(path, rows(200)), (0, 0))

    monkeypatch.setattr("kb.sync.files.read_file", read_while_written)
    catalog = catalog_of(tmp_path, path := written(tmp_path / "kb.csv", half))
    catalog.build("kb")
    assert (catalog.status("kb").entities, catalog.status("kb").error) == (200, None)


@pytest.mark.parametrize("name", ["keys.trie", "manifest.json", "meta.json", "state.json"])
@pytest.mark.parametrize("damage", [lambda old: old[:9], lambda old: old[::-1]])
def test_a_damaged_index_is_rebuilt(tmp_path, path, name, damage):
    catalog_of(tmp_path, path).build("kb")
    (file,) = tmp_path.rglob(name)
    written(file, damage(file.read_bytes()))
    restarted = catalog_of(tmp_path, path)
    catch_up(restarted)
    assert short(restarted.open(["kb"]).similar(["Emil Zola"], 1)[0]) == ["emile"]


def test_a_full_disk_is_a_clear_error_and_keeps_the_old_index(tmp_path, path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    catalog = catalog_of(tmp_path, path)
    catalog.build("kb")
    written(path, SAMPLE + villages(1))
    monkeypatch.setattr("numpy.save", fail)
    with pytest.raises(KnowledgeBaseError, match="No space left"):
        catalog.refresh("kb")
    assert named(catalog.open(["kb"]), "emile zola") == ["emile"]
    assert len(list(tmp_path.rglob("index-*"))) == 1


def test_old_and_unused_indexes_are_deleted(tmp_path, path, later):
    catalog_of(tmp_path, path, languages="fr").build("kb")
    later(UNUSED_SECONDS + 1)
    for count in range(5):
        catalog_of(tmp_path, written(path, SAMPLE + villages(count))).build("kb")
    assert len(list(tmp_path.rglob("kb-*"))) == 1
    assert len(list(tmp_path.rglob("index-*"))) <= 3


def test_several_knowledge_bases_answer_as_one(tmp_path, path):
    table = written(tmp_path / "more.csv", "id,label\njack,Jack London\nlondon,London")
    sources = {"a": path, "b": table}
    catalog = Catalog(
        {name: KnowledgeBaseSettings.model_validate(each) for name, each in sources.items()},
        tmp_path,
    )
    for name in sources:
        catalog.build(name)
    both = catalog.open(["a", "b"])
    assert both is catalog.open(["a", "b"])
    assert [match.name for match in both.similar(["london"], 1)[0]] == [
        *["London"] * 3,
        "Jack London",
    ]
