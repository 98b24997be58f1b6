import csv
import gzip
import io
import re

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, parse

from recommender.alignment.formats import EXPORT_START, FORMATS
from recommender.alignment.formats.export import list_links, write_links
from recommender.alignment.formats.labels import read_labels
from recommender.alignment.graphs import Graph
from recommender.alignment.labels import NOBODY, Labels, Verdict
from recommender.alignment.matching import Matching
from recommender.errors import InvalidInput

MATCH, DIFFERENT, BROADER, NARROWER = Verdict
A, B = "http://a.org/x_", "http://b.org/y#"
GRAPHS = tuple(Graph.from_triples([], {f"{side}{n}": "" for n in range(5)}) for side in (A, B))
PLAIN = tuple(Graph.from_triples([], {f"{side}{n}": "" for n in range(5)}) for side in "ab")


def labels(*rows):
    return Labels(np.array(rows, np.int32).reshape(-1, 3))


STATED = labels((3, 3, MATCH))
MATCHES = labels((0, 0, MATCH), (0, 1, MATCH)) | STATED
EXCLUSIVE = labels((1, NOBODY, MATCH), (NOBODY, 4, MATCH))
HIERARCHY = labels((4, 0, BROADER), (4, 1, NARROWER))
LABELS = MATCHES | EXCLUSIVE | HIERARCHY | labels((4, 2, DIFFERENT))
INFERRED = Matching(np.array([[2, 2]]), np.array([0.99999], np.float32))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def exported(graphs, kind):
    return "".join(write_links(list_links(graphs, LABELS, INFERRED, STATED), kind, "a task"))


odd_text = st.text(st.sampled_from("a1:/#%<>&\"', ;\t\n=@-(é李"), min_size=1, max_size=6)
odd_ids = st.one_of(odd_text, odd_text.map("http://x.org/".__add__)).map(str.strip).filter(bool)
odd_graphs = st.dictionaries(odd_ids, odd_text, min_size=5, max_size=5)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("csv", MATCHES | EXCLUSIVE),
        ("sssom", LABELS),
        ("turtle", LABELS),
        ("oaei", MATCHES | HIERARCHY),
    ],
)
@settings(max_examples=50, derandomize=True, deadline=None)
@given(left=odd_graphs, right=odd_graphs)
def test_an_export_imports_as_the_same_labels(tmp_path_factory, kind, expected, left, right):
    graphs = Graph.from_triples([], left), Graph.from_triples([], right)
    path = tmp_path_factory.getbasetemp() / "links"
    path.write_bytes(exported(graphs, kind).encode())
    found = read_labels(path, graphs)
    assert (found.labels, found.stated, found.skipped) == (expected, STATED, {"inferred": 1})
    vouched = read_labels(path, graphs, True)
    assert (vouched.labels, len(vouched.stated)) == (expected | Labels(INFERRED.pairs), 0)


@pytest.mark.parametrize("kind", FORMATS)
def test_an_export_is_known_by_its_start(kind):
    assert re.match(EXPORT_START, exported(GRAPHS, kind), re.DOTALL)


def test_turtle_asserts_no_guess_and_no_denied_pair():
    asserted = {
        (triple.subject.value[-1], triple.predicate.value.split("#")[1], triple.object.value[-1])
        for triple in parse(exported(GRAPHS, "turtle"), RdfFormat.TURTLE)
        if triple.subject.value.startswith(A)
    }
    same = {(i, "sameAs", j) for i, j in ("00", "01", "33")}
    assert asserted == same | {("4", "broadMatch", "0"), ("4", "narrowMatch", "1")}


def test_only_a_persons_decision_is_exported_as_manual_curation():
    table = [line for line in exported(GRAPHS, "sssom").splitlines() if line[0] != "#"]
    rows = csv.DictReader(table, delimiter="\t")
    assert {
        row["subject_id"][-1]: (row["mapping_justification"], row["confidence"])
        for row in rows
        if row["subject_id"][-1] == row["object_id"][-1]
    } == {
        "0": ("semapv:ManualMappingCuration", "1.0"),
        "2": ("semapv:CompositeMatching", "0.9999"),
        "3": ("semapv:UnspecifiedMatching", "1.0"),
    }


def test_no_cell_can_call_anything_in_a_spreadsheet():
    names = {"=1+1": "@SUM(A1)", "-2": "+cmd|x!A0", "a": "\t=x", "b": "-ase", "c": "-2+f(1)"}
    graphs = (Graph.from_triples([], names),) * 2
    for kind, separator, risky in ("csv", ",", set()), ("sssom", "\t", {"-ase"}):
        rows = csv.reader(io.StringIO(text := exported(graphs, kind)), delimiter=separator)
        assert {cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))} == risky
        assert "@SUM(A1)" in text


def workbook(*rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("content", "second"),
    [
        ("left,right,match\na0,b0,yes\na1,b2,no", DIFFERENT),
        ("source,target,label\na0,b0,1\na1,b2,0", DIFFERENT),
        ("Left;Right;Verdict;Score\na0;b0;Ja;0,4\na1;b2;NEIN;0,9", DIFFERENT),
        ("left,right,status\na0,b0,\na1,b2,rejected", DIFFERENT),
        ("left,right,relation,correct\na0,b0,=,true\na1,b2,=,false", DIFFERENT),
        ("a0,b0,1\na1,b2,0", DIFFERENT),
        ("left,right,relation\na0,b0,=\na1,b2,<", BROADER),
        ("left,right,match\na0,b0,exact\nb2,a1,broader", NARROWER),
        ("a0\towl:sameAs\tb0\na1\tskos:narrowMatch\tb2", NARROWER),
        ("left,right,label\na0,b0,Ada\na1,b2,Charles", MATCH),
        (gzip.compress(b"a0\tb0\na1\tb2\n"), MATCH),
        (
            workbook(
                ["Links"], [], ["left", "right", "match"], ["a0", "b0", True], ["a1", "b2", 0]
            ),
            1,
        ),
    ],
    ids=range(12),
)
def test_a_list_says_yes_no_broader_or_narrower(saved, content, second):
    found = read_labels(saved(content), PLAIN)
    assert (found.labels, len(found.stated)) == (labels((0, 0, MATCH), (1, 2, second)), 0)


def sssom(columns, *rows):
    head = f'# curie_map:\n#   A: {A}\n#   B: "{B}"\n'
    lines = [f"subject_id object_id {columns}", *rows]
    return head + "\n".join(line.replace(" ", "\t").replace("~", " ") for line in lines)


def oaei(*cells):
    return (
        '<rdf:RDF xmlns="http://knowledgeweb.semanticweb.org/heterogeneity/alignment"'
        ' xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Alignment>'
        + "".join(
            f'<map><Cell><entity1 rdf:resource="{A}{i}"/><entity2 rdf:resource="{B}{j}"/>'
            f"<measure>1.0</measure><relation>{relation}</relation></Cell></map>"
            for i, relation, j in cells
        )
        + "</Alignment></rdf:RDF>"
    )


def mapping(justification, asserted=""):
    return f"""
        @prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix s: <https://w3id.org/sssom/> .
        {asserted and f"<{A}0> owl:sameAs <{B}0> ."}
        [] a s:MappingSet ; s:mappings [ owl:annotatedSource <{A}0> ; owl:annotatedTarget <{B}0> ;
          owl:annotatedProperty owl:sameAs ; s:mapping_justification {justification} ] ."""


MANUAL = "semapv:ManualMappingCuration"


@pytest.mark.parametrize(
    "content",
    [
        sssom("mapping_justification", "A:0 B:0 semapv:LexicalMatching"),
        sssom("mapping_justification confidence", "A:0 B:0 semapv:UnspecifiedMatching 0.05"),
        sssom("mapping_justification", "A:0 B:0 semapv:UnspecifiedMatching"),
        sssom("match_type", "A:0 B:0 Lexical"),
        f"left,right,score\n{A}0,{B}0,1.0",
        mapping('"semapv:LexicalMatching"', asserted=True),
        oaei((0, "=", 0)),
    ],
    ids=range(7),
)
def test_a_programs_link_is_a_label_only_if_someone_vouches_for_it(saved, content):
    found = read_labels(saved(content), GRAPHS)
    assert (len(found.labels), found.skipped) == (0, {"inferred": 1})
    assert read_labels(saved(content), GRAPHS, True).labels == labels((0, 0, MATCH))


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        (sssom("mapping_justification", f"B:0 A:0 {MANUAL}"), MATCH),
        (sssom("match_type", "A:0 B:0 HumanCurated"), MATCH),
        (sssom("comment", 'A:0 B:0 "two\nlines~and~a tab"'), MATCH),
        (sssom("predicate_modifier mapping_justification", f"A:0 B:0 Not {MANUAL}"), DIFFERENT),
        (sssom("predicate_id", "B:0 A:0 skos:narrowMatch"), BROADER),
        (sssom("reviewer_agreement", "A:0 B:0 -1.0"), DIFFERENT),
        (sssom("match_type reviewer_agreement", "A:0 B:0 Lexical 1"), MATCH),
        (mapping("<https://w3id.org/semapv/vocab/ManualMappingCuration>"), MATCH),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("vouched", [False, True])
def test_a_persons_verdict_is_kept(saved, content, verdict, vouched):
    found = read_labels(saved(content), GRAPHS, vouched)
    assert (found.labels, len(found.stated)) == (labels((0, 0, verdict)), 0)


def test_a_bare_identity_is_only_stated(saved):
    found = read_labels(saved(f"<{A}3> <http://www.w3.org/2002/07/owl#sameAs> <{B}3> ."), GRAPHS)
    assert found.labels == found.stated == STATED


def test_rows_that_are_left_out_are_named(saved):
    rows = [
        "A:0 B:0 skos:exactMatch 1",
        "A:knows B:knows skos:exactMatch 1",
        "A:1 B:1 skos:closeMatch 1",
        "A:2 B:2 skos:exactMatch 0",
        "sssom:NoTermFound sssom:NoTermFound skos:exactMatch 1",
        "sssom:NoTermFound B:4 skos:exactMatch 1",
    ]
    found = read_labels(saved(sssom("predicate_id reviewer_agreement", *rows)), GRAPHS)
    assert found.labels == labels((0, 0, MATCH), (NOBODY, 4, MATCH))
    assert found.notes == [
        "Left out 1 (not in the graphs): row 6.",
        "Left out 1 (another relation): row 7.",
        "Left out 1 (undecided): row 8.",
        "Left out 1 (no partner given): row 9.",
    ]
    cells = read_labels(saved(oaei((0, "&lt;", 0), ("knows", "=", "knows"))), GRAPHS, True)
    assert (cells.labels, cells.skipped) == (labels((0, 0, BROADER)), {"not in the graphs": 1})


def test_sssom_metadata_may_be_in_a_file_of_its_own(saved):
    table = saved("subject_id\tobject_id\nA:0\tB:0", "set.sssom.tsv")
    with pytest.raises(InvalidInput, match="If 'A' is a prefix"):
        read_labels(table, GRAPHS)
    saved(f"curie_map:\n  A: {A}\n  B: '{B}'", "set.sssom.yml")
    assert read_labels(table, GRAPHS).labels == labels((0, 0, MATCH))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("left,right\na0,b0\na1,y9", "row 3: the right graph has no node 'y9'"),
        ("left,right,status\na0,b0,pending", "row 2 has the status 'pending'"),
        ("left,right,match\na0,b0,nope", "row 2 has the answer 'nope'"),
        ("left,right,richtig\na0,b0,ja\na1,b1,nein", "column 'richtig' may say"),
        ("left,right,note\na0,b0,see the letter\na1,b1,wrong", "column 'note' may say"),
        (oaei((0, "=", 0))[:300], "cannot be read"),
        ("left,right\né,é".encode("latin-1"), "not in UTF-8"),
        ("a0,b0,0.9\na1,b1,0.2", "Head the columns left and right"),
        ("", "no links"),
    ],
)
def test_a_bad_label_file_names_its_fault(saved, content, said):
    with pytest.raises(InvalidInput, match=said):
        read_labels(saved(content), PLAIN)
