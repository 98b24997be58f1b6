import pytest
from openpyxl import Workbook

from kb.entity import Entity
from kb.errors import KnowledgeBaseError
from tests.kb.support import EX, entity, opened, written

EXPECTED = {
    Entity(EX + "1", ("Ada",), ("AAL", "Lovelace, Ada"), "poet; mathematician", ("Person",)),
    Entity(EX + "2", ("Zoë",)),
}


def essentials(kb):
    return {Entity(e.iri, e.labels, e.aliases, e.description, e.types) for e in kb}


def read(folder, content, name="kb.csv", **options):
    return opened(folder, written(folder / name, content), base_iri=EX, **options)


@pytest.mark.parametrize(
    "content",
    [
        'id,label,aliases,description,type\n1,Ada,"AAL|Lovelace, Ada",poet; mathematician,Person\n'
        "2,Zoë,,,",
        "\ufeffsep=;\r\nPeople, 1840;;;;\r\n\r\n ID ;Name;Synonyms;Definition;Class\r\n;;;;\r\n"
        '1;Ada;"AAL; Lovelace, Ada";"poet; mathematician";Person\r\n2;Zoë\r\n\r\n'
        "Source: our notes\r\n",
        "Type\tAlias 1\tAlias 2\tURI\trdfs:label\tNotes\tborn\rPerson\tAAL\tLovelace, Ada\t"
        f"<{EX}1>\tAda\tpoet; mathematician\t1815\r\t\t\t{EX}2\t Zoë ",
        "id, label, title, alias, description, type\n"
        "1, Ada, Countess, AAL, poet; mathematician, Person\n"
        'id, label, title, alias, description, type\n1, Ada, , "Lovelace, Ada"\n2, Zoë',
    ],
    ids=["plain", "spreadsheet", "tabs", "typed"],
)
def test_a_table_as_people_save_it(tmp_path, content):
    assert essentials(read(tmp_path, content)) == EXPECTED


def test_a_workbook(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Read me first"])
    people, drafts = workbook.create_sheet("People"), workbook.create_sheet("Drafts")
    people.append([None, "Our people"])
    people.append([None, "ID", "Label", "Aliases", "Description", "Type"])
    people.append([None, 1.0, "Ada", "AAL\nLovelace, Ada", "poet; mathematician", "Person"])
    people.append([None, 2, "Zoë"])
    drafts.append(["id", "label"])
    drafts.append([3, 1641])
    drafts.sheet_state = "hidden"
    workbook.save(path := tmp_path / "kb.xlsx")
    assert essentials(opened(tmp_path, path, base_iri=EX)) == EXPECTED
    assert list(opened(tmp_path, path, part="Drafts")) == [Entity("3", ("1641",))]


def test_languages_parents_and_scope(tmp_path):
    content = """id;label (en);label_de;parent;type;population;deprecated
    by;Bavaria;Bayern;;Land
    m;Munich;München;by;City;1.512.491;no
    x;Atlantis;;;City;;yes"""
    munich = entity(read(tmp_path, content, languages=["de", "en"]), "m")
    assert (munich.labels, munich.parents) == (("München", "Munich"), (EX + "by",))
    assert munich.size == 1_512_491
    assert [each.label for each in read(tmp_path, content, scope="City")] == ["Munich"]


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("WAHR", "FALSCH"), ("oui", "-")])
def test_deprecation_as_spreadsheets_save_it(tmp_path, yes, no):
    kb = read(tmp_path, f"id;label;obsolete\n1;Old;{yes}\n2;New;{no}")
    assert [each.label for each in kb] == ["New"]


def test_quotes_in_a_tab_separated_file_swallow_no_rows(tmp_path):
    kb = read(tmp_path, 'id\tlabel\n1\t"Red" Hugh\n2\t"Black Tom\n3\tCy\n', "kb.tsv")
    assert sorted(each.label for each in kb) == ['"Black Tom', '"Red" Hugh', "Cy"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("person,born\nAda,1815", "id column and a label column.*person,born"),
        ("id,label\n1,Ada\n,Bob", "row 3 has no id for 'Bob'"),
        ("label,id\nAda,1\nBob,", "row 3 has no id for 'Bob'"),
        ("id,label,Obsolete\n1,Ada,2021", "row 2 has '2021' under 'Obsolete'"),
        ("id,label\n1,Lovelace, Ada", "row 2 has more cells"),
        ('id,label\n1,"Ada\n2,Bob\n', "row 2 has a stray or unclosed quote"),
        ("id,label\n1,Zoë".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, cause):
    with pytest.raises(KnowledgeBaseError, match=cause):
        read(tmp_path, content)
