"""The record model, through the Python API."""

import csv
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.alignment_sets import persons
from recommender.alignment.graphs import Graph, Record
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.alignment.task import Task
from recommender.alignment.values import dates_in
from recommender.errors import Conflict, InvalidInput
from recommender.evaluation.alignment import Oracle
from recommender.services.alignment.offline import Alignment, Side
from tests.alignment.support import word
from tests.shared import DATA, needs_shared_data

OWL = """@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix : <http://{side}.example/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix obo: <http://www.geneontology.org/formats/oboInOwl#> .
"""


@pytest.fixture
def tables(tmp_path):
    def align(left, right, **options):
        for name, rows in (("left.csv", left), ("right.csv", right)):
            with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)
        return Alignment(Side(tmp_path / "left.csv", **options), tmp_path / "right.csv")

    return align


@pytest.fixture
def ontologies(tmp_path):
    def align(left, right):
        for side, text in (("a", left), ("b", right)):
            (tmp_path / f"{side}.ttl").write_text(OWL.format(side=side) + text)
        return Alignment(tmp_path / "a.ttl", tmp_path / "b.ttl")

    return align


def inferred(alignment, threshold=None):
    links = (link for link in alignment.links(threshold) if link.status == "inferred")
    return {tuple(node.rpartition("/")[2] for node in link[:2]) for link in links}


def people(count=24):
    """Three John Smiths among others, as given name, family name and year of birth."""
    others = [(word(n).title(), word(100 + n).title(), 1700 + 3 * n) for n in range(count - 3)]
    return list(enumerate([("John", "Smith", year) for year in (1588, 1603, 1611)] + others))


SAME = {(f"a{n}", f"b{n}") for n in range(24)}


@pytest.mark.parametrize(
    "note",
    ["{0}-03-12", "12 March {0}", "Clerk from 1799, born 12.3.{0} at Leeds", "poet ({0}–{1})"],
)
def test_dates_tell_namesakes_apart_however_they_are_written(tables, note):
    alignment = tables(
        [("id", "name", "born")] + [(f"a{n}", f"{a} {b}", year) for n, (a, b, year) in people()],
        [("id", "name", "extra")]
        + [(f"b{n}", f"{b}, {a}", note.format(year, year + 60)) for n, (a, b, year) in people()],
    )
    assert inferred(alignment, 0.9) == SAME
    assert alignment.explain("a0", "b0").reason == "Same: name, born."
    assert alignment.explain("a0", "b1").reason == "Same: name. Contradicting: born."
    assert [node for node, _ in alignment.candidates("right", "b1", 1)] == ["a1"]


def test_years_of_birth_count_before_any_match_has_shown_them_to(tables):
    alignment = tables(
        [("id", "name", "born"), ("a1", "John Smith", 1588), ("a2", "John Smith", 1611)],
        [("id", "name", "birthDate"), ("b1", "John Smith", 1611), ("b2", "John Smith", 1588)],
    )
    assert inferred(alignment) == {("a1", "b2"), ("a2", "b1")}


def test_a_name_in_two_unknown_columns_is_put_together(tables):
    rows = [(n, word(n % 6).title(), word(10 + n // 2).title()) for n in range(24)]
    left = [("id", "etunimi", "sukunimi")] + [(f"a{n}", a, b) for n, a, b in rows]
    right = [("id", "name")] + [(f"b{n}", f"{a} {b}") for n, a, b in rows]
    assert inferred(tables(left, right)) == SAME


def test_categories_are_paired_by_what_true_pairs_show(tables):
    titles = [(word(n // 2 if n < 8 else n), n % 2) for n in range(60)]
    left, right = (
        [("id", "title", heading)]
        + [(f"{side}{n}", t, kinds[k]) for n, (t, k) in enumerate(titles)]
        for side, heading, kinds in (("a", "venue", ("TODS", "VLDB")), ("b", "in", ("x", "y")))
    )
    alignment = tables(left, right)
    assert inferred(alignment) == {(f"a{n}", f"b{n}") for n in range(60)}
    assert alignment.explain("a0", "b0").reason.startswith("Same: name, ")


def test_a_node_has_several_partners_where_the_data_does(tables):
    names = [f"{word(n)} {word(50 + n)} {word(99 + n)}" for n in range(30)]
    alignment = tables(
        [("id", "name")] + [(f"a{n}", name) for n, name in enumerate(names)],
        [("id", "name")] + [(f"b{n}", names[n % 30]) for n in range(45)],
    )
    assert inferred(alignment) == {(f"a{n % 30}", f"b{n}") for n in range(45)}
    alignment.label([("a0", "b0")])
    assert ("a0", "b30") in inferred(alignment)


@pytest.mark.parametrize("verdict", ["different", "broader", "narrower"])
def test_a_barred_pair_is_never_inferred_and_its_nodes_stay_open(tables, verdict):
    alignment = tables(
        [("id", "name"), ("a1", "Ada Lovelace"), ("a2", "Mary Somerville")],
        [("id", "name"), ("b1", "Ada Lovelace"), ("b2", "Mary Somerville")],
    )
    assert inferred(alignment, 0.9) == {("a1", "b1"), ("a2", "b2")}
    alignment.label(**{verdict: [("a1", "b1")]})
    assert inferred(alignment, 0) >= {("a2", "b2")} and ("a1", "b1") not in inferred(alignment, 0)
    assert {"a1", "b1"} <= {each.node for each in alignment.rank()}
    with pytest.raises(Conflict, match="two verdicts"):
        alignment.label([("a1", "b1")])


def test_ontologies_match_like_with_like_and_by_synonyms(ontologies):
    shared = """:when a owl:DatatypeProperty ; rdfs:range <http://www.w3.org/2001/XMLSchema#date> .
        :Paper a owl:Class ."""
    alignment = ontologies(
        f"""{shared} :Author a owl:Class . :writtenBy a owl:ObjectProperty .
        :c1 a owl:Class ; rdfs:label "liver" ; obo:hasExactSynonym :s1 .
        :s1 rdfs:label "hepar" .""",
        f"""{shared} :author a owl:ObjectProperty . :written_by a owl:ObjectProperty .
        :c2 a owl:Class ; rdfs:label "Hepar" .""",
    )
    assert {link.status for link in alignment.links()} == {"inferred"}
    assert inferred(alignment) == {
        ("when", "when"),
        ("Paper", "Paper"),
        ("writtenBy", "written_by"),
        ("c1", "c2"),
    }
    assert [side["nodes"] for side in alignment.report().values()] == [5, 5]


def test_parents_tell_equal_labels_apart(ontologies):
    def tree(shuffled):
        return "".join(
            f':p{n} a owl:Class ; rdfs:label "{word(n)}" .'
            f":c{shuffled(n)} rdfs:subClassOf :p{n} ;"
            f' rdfs:label "{word(50 + n) if n > 2 else "other"}" .'
            for n in range(20)
        )

    found = inferred(ontologies(tree(lambda n: n), tree(lambda n: 19 - n)))
    assert {(f"c{n}", f"c{19 - n}") for n in range(20)} <= found and len(found) == 40


def test_works_by_the_same_authors_are_not_paired_for_that():
    def catalogue(works):
        triples = [(f"w{n}", "by", f"p{(n // 2 + k) % 60}") for n in works for k in range(4)]
        records = {f"p{n}": Record((word(n),), types=("Person",)) for n in range(60)}
        records |= {f"w{n}": Record((word(99 + n),), types=("Work",)) for n in works}
        return Graph.from_triples(triples, records)

    graphs = [catalogue([n for n in range(120) if n < 80 or n % 2 == side]) for side in (0, 1)]
    links = Labels(Task(tuple(graphs)).fit(Labels()).inferred().pairs).named(graphs)
    assert len(links) == 140 and all(left == right for left, right in links)


def test_nameless_nodes_are_matched_by_their_text():
    streets = {f"s{n}": Record(literals=(("street", f"{n} {word(n)} Road"),)) for n in range(9)}
    graph = Graph.from_triples([], streets)
    pairs = Task((graph, graph)).fit(Labels()).inferred(0.9).pairs
    assert pairs.tolist() == [[n, n] for n in range(9)]


def test_the_naming_column_can_be_chosen(tables):
    left = [("id", "name", "Latin"), ("a1", "Daisy", "Bellis perennis"), ("a2", "Ivy", "Hedera")]
    right = [("id", "name"), ("b1", "Bellis perennis"), ("b2", "Hedera")]
    assert inferred(tables(left, right, name_fields="latin")) == {("a1", "b1"), ("a2", "b2")}
    with pytest.raises(InvalidInput, match=r"no field 'Greek'\. The commonest: Latin"):
        tables(left, right, name_fields="Greek")


def test_a_scope_keeps_one_type(tables):
    left = [("id", "name", "type"), ("a1", "Paris", "person"), ("a2", "Paris", "place")]
    alignment = tables(left, [("id", "name"), ("b1", "Paris")], scope="Place")
    assert inferred(alignment) == {("a2", "b1")}
    assert alignment.report()["left"]["left_out"] == ["Outside the scope: 1 of 2 nodes."]


def f1(task, gold, labels):
    return Oracle(task.graphs, gold, 0, Labels(), 0).judge(task.fit(labels), labels).f1


def test_answers_that_the_records_cannot_explain_do_no_harm():
    case = persons(500, seed=3)
    task, free = Task(case.graphs), case.gold.unlabelled(case.graphs)
    pen_names = Labels(np.column_stack([np.flatnonzero(mask)[:25] for mask in free]))
    before, after = task.fit(Labels()).inferred(), task.fit(pen_names).inferred()
    changed = (Labels(before.pairs) | Labels(after.pairs)).matches
    assert len(changed) - min(len(before.pairs), len(after.pairs)) <= 4


@needs_shared_data
def test_true_matches_with_unlike_names_only_help():
    from benchmarks.alignment_sets import read_set

    (case,) = read_set(DATA / "matching" / "gnd-persons")
    task = Task(case.graphs)
    fit = task.fit(Labels())
    scores = dict(zip(map(tuple, fit.pairs.tolist()), fit.scores, strict=True))
    hardest = np.array(sorted(case.gold.matches.tolist(), key=lambda p: scores.get(tuple(p), 0)))
    figures = [f1(task, case.gold, Labels(hardest[:count])) for count in (0, 1, 8, 30)]
    assert figures == sorted(figures)


def test_auto_asks_about_doubtful_links_and_says_when_to_stop():
    case = persons(600, seed=4)
    task, labels = Task(case.graphs), Labels()
    oracle = Oracle(case.graphs, case.gold, 0, labels, 0)
    assert not task.fit(labels).estimate(labels).settled
    auto, chance = (oracle.answer(task.rank(labels, name, 40)) for name in ("auto", "random"))
    assert f1(task, case.gold, auto) > f1(task, case.gold, chance)
    assert task.fit(auto).estimate(auto).settled


def test_a_stored_fit_and_graph_come_back_whole():
    case = persons(100)
    labels = Labels(case.gold.matches[:3])
    fit = Task(case.graphs).fit(labels)
    stored = Matching.from_bytes(fit.to_bytes())
    assert stored.fields == fit.fields != () and stored.estimate(labels) == fit.estimate(labels)
    assert Graph.from_bytes(case.graphs[0].to_bytes()).records == case.graphs[0].records


texts = st.sampled_from(["", "?", "Ada", "ada king", "李白", "1815", "d. 1852", "$3", "x" * 600])
records = st.builds(
    Record,
    st.lists(texts, max_size=2).map(tuple),
    st.lists(texts, max_size=2).map(tuple),
    st.lists(st.sampled_from("st"), max_size=1).map(tuple),
    texts,
    st.lists(st.tuples(st.sampled_from("pq"), texts), max_size=3).map(tuple),
)
sides = st.dictionaries(st.sampled_from("abcd"), records, min_size=1)


@pytest.mark.filterwarnings("error")
@settings(max_examples=50, derandomize=True, deadline=None)
@given(sides, sides)
def test_any_records_give_probabilities_and_explanations(left, right):
    from recommender.alignment.explanation import explain

    graphs = Graph.from_triples([], left), Graph.from_triples([], right)
    for labels in Labels(), Labels(np.array([[0, 0]])):
        fit = Task(graphs).fit(labels)
        assert ((fit.scores >= 0) & (fit.scores <= 1)).all()
        assert explain(graphs, fit, 0, 0).reason.endswith(".")


def test_the_order_of_the_rows_changes_nothing(tables):
    rows = [(n, f"{a} {b}", year) for n, (a, b, year) in people()]
    mixed = random.Random(0).sample(rows, len(rows))
    head = [("id", "name", "born")]
    assert tables(head + rows, head + rows).links() == tables(head + mixed, head + rows).links()


@pytest.mark.parametrize(
    ("text", "years"),
    [
        ("1700?-1750", [1700, 1750]),
        ("d. 1817", [0, 1817]),
        ("Professor 1790; † 1801, b. 1756", [1756, 1801]),
        ("19560312", [1956]),
        ("427 BC", [-427]),
        ("model X1756", []),
    ],
)
def test_a_beginning_comes_before_an_end(text, years):
    assert [date.year for date in dates_in(text)] == years


@pytest.mark.parametrize(
    ("headings", "chosen", "name"),
    [
        ("Vorname,Nachname,x", ["Vorname"], "Ada"),
        ("Vorname,Nachname,x", ["nachname", "Vorname"], "King Ada"),
        ("Vorname,Name,x", ["Vorname", "Name", "x"], "Ada King Byron"),
        ("label_en,label_de,x", ["label_de"], "King"),
        ("label,name,aliases", ["name", "aliases"], "King Byron"),
    ],
)
def test_a_column_that_is_read_as_a_name_can_be_chosen(tables, headings, chosen, name):
    rows = [("id", *headings.split(",")), ("a1", "Ada", "King", "Byron")]
    assert tables(rows, rows, name_fields=chosen).report()["left"]["examples"][0]["name"] == name


def test_a_part_of_the_name_can_be_chosen_in_rdf_and_in_a_knowledge_base(tmp_path):
    (rdf := tmp_path / "a.ttl").write_text(
        '@prefix f: <http://xmlns.com/foaf/0.1/> . <urn:a> f:givenName "Ada"; f:familyName "King" .'
    )
    (table := tmp_path / "people.csv").write_text("id,Vorname,Nachname\np1,Ada,King")
    sides = Side(rdf, name_fields="foaf:familyName"), Side("people", name_fields="Vorname")
    report = Alignment(*sides, kb=[table], data_dir=tmp_path / "data").report()
    assert [side["examples"][0]["name"] for side in report.values()] == ["King", "Ada"]
