import pytest
from openpyxl import Workbook

from kb.entity import Entity, NamePart
from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings
from kb.sources.files import read_file
from tests.kb.support import EX, catalog_of, entity, opened, written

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
        ("person,born\nAda,1815", "id column and a label column.*person, born"),
        ("Our register;;\nNr;Vorname;Nachname\n1;Ada;Byron", "Nr, Vorname, Nachname.*ids 'id'"),
        ("id,label\n1,Ada\n,Bob", "row 3 has no id for 'Bob'"),
        ("label,id\nAda,1\nBob,", "row 3 has no id for 'Bob'"),
        ("id,label,Obsolete\n1,Ada,2021", "row 2 has '2021' under 'Obsolete'"),
        ("id,label\n1,Lovelace, Ada", "row 2 has more cells"),
        ('id,label\n1,"Ada\n2,Bob\n', "row 2 has a stray or unclosed quote"),
        ("id,label\n1,Zoë".encode("cp1252"), "CSV UTF-8"),
        ("id,label\n1,Ada".encode("utf-16-le"), "CSV UTF-8"),
        (b"\xd0\xcf\x11\xe0", "old Excel file"),
        ('id,label,note\n1,Ada,"\n2,Bob,poet\n3,Cy,"\n', "quote in row 2 takes in the rows"),
        ("id,label\n1,Ada\n2,Bob\n1,York", "row 2 and row 4 have the same id, '1', for 'Ada' and"),
        ("id,label\n1,Ward 10\n1,Ward 11", "row 2 and row 3 have the same id"),
        ("id,label,born\n1,John Roe,1588\n1,John Roe,1603", "same id, '1', for '1588' and '1603'"),
        ("id,label,note\n1,Perth,Scotland\n1,Perth,Australia", "row 2 and row 3 have the same id"),
        ("id,label\n4.0531E+12,Ada", "row 2 is 4.0531E.12, which a spreadsheet has rounded"),
        ("id,name\np1,Ada\n\nPlace ID,Place name\nl1,York", "row 4 is a second header"),
        ("id,label\n#N/A,Ada", "row 2 has no id for 'Ada'"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, cause):
    with pytest.raises(KnowledgeBaseError, match=cause):
        read(tmp_path, content)


def book(folder, **sheets):
    workbook = Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path := folder / "kb.xlsx")
    return workbook, path


def left_out(folder, path):
    catalog = catalog_of(folder, path)
    catalog.build("kb")
    return sorted(each.label for each in catalog.open(["kb"])), catalog.status("kb").warnings


def test_sheets_that_number_their_rows_alike_are_refused(tmp_path):
    _, path = book(tmp_path, Men=[["id", "name"], [1, "Bob"]], Towns=[["id", "name"], [1, "York"]])
    with pytest.raises(KnowledgeBaseError, match="row 2 of Men and row 2 of Towns"):
        opened(tmp_path, path)


@pytest.mark.parametrize(
    ("content", "labels", "aliases"),
    [
        ("id,label,alias\n1,Ada,AAL\n1,,Mrs King\n1,Mrs King,", ("Ada",), ("AAL", "Mrs King")),
        ('id,label\n1,Ada King\n1,"King, Ada"', ("Ada King",), ("King, Ada",)),
        ("id,label_en,label_de\n1,Vienna,\n1,,Wien", ("Vienna", "Wien"), ()),
        ("id,label,lang\n1,Wien,de\n1,Vienna,en", ("Vienna", "Wien"), ()),
    ],
)
def test_rows_that_add_names_or_languages_merge(tmp_path, content, labels, aliases):
    (merged,) = read(tmp_path, content)
    assert (merged.labels, merged.aliases) == (labels, aliases)


def test_rows_that_are_left_out_are_named(tmp_path, caplog):
    content = "id,label,born\n1,Ada\n2,,1791\n3;Roe, Cy;1800\n4\tDi\t1801\n,,1802\n5,Ed"
    labels, warnings = left_out(tmp_path, written(tmp_path / "kb.csv", content))
    assert labels == ["Ada", "Ed"]
    assert [each.partition(" (")[0] for each in warnings] == [
        "Row 3 is left out: it has no name",
        "Row 4 is left out: it has another separator than the header",
        "Row 5 is left out: it has another separator than the header",
        "Row 6 is left out: it has no id",
    ]
    caplog.clear()
    left_out(tmp_path, tmp_path / "kb.csv")
    assert "Row 3 is left out" in caplog.text


def test_sheets_and_formulas_that_are_left_out_are_named(tmp_path):
    _, path = book(
        tmp_path,
        People=[["id", "name", "alias"], ["p1", "Ada", "=B2"]],
        Places=[["Place ID", "Place name"], ["l1", "York"]],
        Loose=[["x1", "Cork"]],
    )
    labels, (formula, sheet) = left_out(tmp_path, path)
    assert labels == ["Ada", "York"]
    assert "formula in C2 of People" in formula
    assert "sheet Loose is left out" in sheet


def test_ditto_marks(tmp_path):
    kb = read(tmp_path, 'id\tlabel\tnote\n0\tA\tpoet\n1\tB\t"\n2\tC\tspy\n3\tD\t"\n', "kb.tsv")
    assert [entity(kb, each).description for each in "0123"] == ["poet", "poet", "spy", "spy"]


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (8150, "0000000", "0008150"),
        (8150, '"GO:"0000000', "GO:0008150"),
        (12345, r"00\-00", "123-45"),
        (4.2, "0.00", "4.20"),
        (4.256, "0.0", "4.256"),
        (405312345678, "General", "405312345678"),
    ],
)
def test_an_id_is_read_as_the_workbook_shows_it(tmp_path, value, pattern, shown):
    workbook, path = book(tmp_path, S=[["id", "name"], [value, "Ada"]])
    workbook["S"]["A2"].number_format = pattern
    workbook.save(path)
    assert [each.iri for each in opened(tmp_path, path)] == [shown]


def test_a_long_cell(tmp_path):
    (ada,) = read(tmp_path, f"id,label,text\n1,Ada,{'word ' * 40_000}end")
    assert len(ada.literals[-1][1]) == 200_003


def test_annifs_vocabulary_and_notations(tmp_path):
    kb = read(tmp_path, f"<{EX}1>\tbee keeping\tQX 5\n<{EX}2>\tfishing, river\n", "kb.tsv")
    assert sorted(each.label for each in kb) == ["bee keeping", "fishing, river"]
    assert [each.iri for each in kb.by_notation("qx 5")] == [EX + "1"]
    assert [each.label for each in read(tmp_path, "id,name\np1,Ada").by_notation("p1")] == ["Ada"]


@pytest.mark.parametrize(
    "content",
    [
        "id,first name,surname,Birth date,Year of death\n1,Anna,Roth,1801-02-03,1870",
        "Personen-ID;Name;Vorname;geb.;gest.\n1;Roth;Anna;3.2.1801;um 1870",
        "id,nombre,apellido,vida\n1,Anna,Roth,1801–1870",
        "id,full name,given,family,dates\n1,Anna Roth,Anna,Roth,1801 - 1870",
    ],
)
def test_names_in_parts_and_dates(tmp_path, content):
    (anna,) = read(tmp_path, content)
    assert (anna.label, anna.start_year, anna.end_year) == ("Anna Roth", 1801, 1870)
    assert anna.name_parts == ((NamePart.GIVEN, "Anna"), (NamePart.FAMILY, "Roth"))


def test_a_label_is_no_part_of_a_name(tmp_path):
    (poet,) = read(tmp_path, "id,label,surname,notes,description\n1,Novalis,Hardenberg,check,poet")
    assert (poet.label, poet.description) == ("Novalis", "poet")
    assert ("notes", "check") in poet.literals


def test_the_likeliest_column_gives_the_names(tmp_path):
    content = "id,rig,vessel,tons\n1,brig,Good Hope,80\n2,brig,Swift,95\n3,ketch,Mary Ann,40"
    labels, (warning,) = left_out(tmp_path, written(tmp_path / "kb.csv", content))
    assert labels == ["Good Hope", "Mary Ann", "Swift"]
    assert "taken from the column 'vessel'" in warning


def test_records_need_neither_ids_nor_names(tmp_path):
    path = written(tmp_path / "kb.csv", "Our works\ntitle,pages\nOn Bees,1201-1230\n,7")
    builder = read_file(KnowledgeBaseSettings(source=str(path)), print, records=True)
    assert list(builder.entities(builder.nodes())) == [
        Entity("3", ("On Bees",), literals=(("pages", "1201-1230"),)),
        Entity("4", (), literals=(("pages", "7"),)),
    ]
