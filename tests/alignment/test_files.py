import csv
import gzip
import io
import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, parse

from recommender.alignment.formats import FORMATS
from recommender.alignment.formats.export import list_links, write_links
from recommender.alignment.formats.graphs import build_graphs, read_graph, stated_matches
from recommender.alignment.formats.labels import read_labels
from recommender.alignment.graphs import Graph
from recommender.alignment.labels import NOBODY, Label, Labels
from recommender.alignment.matching import Matching
from recommender.cli import main
from recommender.errors import InvalidInput
from tests.alignment.support import FAMILY, as_json, generated

GRAPHS = tuple(
    Graph.from_triples([(f"{side}1", "to", f"{side}2"), (f"{side}2", "to", f"{side}3")])
    for side in ("http://a.org/x_", "http://b.org/y#")
)
LABELS = Labels(np.array([[0, 0], [0, 1], [1, NOBODY]]))
INFERRED = Matching(np.array([[2, 2]]), np.array([0.99999], np.float32))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def exported(graphs, kind):
    return "".join(write_links(list_links(graphs, LABELS, INFERRED), kind, "a task"))


odd_text = st.text(st.sampled_from("a1:/#%<>&\"', ;\t\n=@-é李"), min_size=1, max_size=6)
odd_ids = st.one_of(odd_text, odd_text.map("http://x.org/".__add__)).map(str.strip).filter(bool)
odd_graphs = st.dictionaries(odd_ids, odd_text, min_size=3, max_size=3)


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=60, derandomize=True, deadline=None)
@given(left=odd_graphs, right=odd_graphs)
def test_an_export_imports_as_the_same_labels(tmp_path_factory, kind, left, right):
    graphs = Graph.from_triples([], left), Graph.from_triples([], right)
    path = tmp_path_factory.getbasetemp() / "links"
    path.write_bytes(exported(graphs, kind).encode())
    expected = Labels(LABELS.matches) if kind == "oaei" else LABELS
    assert read_labels(path, graphs) == (expected, {"inferred": 1})
    assert read_labels(path, graphs, True).labels == expected | Labels(INFERRED.pairs)


def test_exports_are_what_other_tools_read():
    asserted = [
        (triple.subject.value, triple.object.value)
        for triple in parse(exported(GRAPHS, "turtle"), RdfFormat.TURTLE)
        if triple.predicate.value.endswith("#sameAs")
    ]
    assert asserted == [
        (f"http://a.org/x_{i}", f"http://b.org/y#{j}") for i, j in ("11", "12", "33")
    ]
    cells = list(parse(exported(GRAPHS, "oaei"), RdfFormat.RDF_XML))
    measures = [cell.object.value for cell in cells if cell.predicate.value.endswith("#measure")]
    assert sorted(measures) == ["0.9999", "1.0", "1.0"]
    *_, exclusive, inferred = (line.split("\t") for line in exported(GRAPHS, "sssom").splitlines())
    assert exclusive[:4] == ["ns1:x_2", "", "skos:exactMatch", "sssom:NoTermFound"]
    assert inferred[5:7] == ["semapv:CompositeMatching", "0.9999"]


def test_no_cell_is_a_formula():
    graph = Graph.from_triples([], {"=1+1": "@SUM(A1)", "-2": "+cmd", "a": "\t=x"})
    for kind, separator in ("csv", ","), ("sssom", "\t"):
        rows = csv.reader(io.StringIO(exported((graph, graph), kind)), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


SSSOM = """# curie_map:
#   A: http://a.org/x_
#   B: "http://b.org/y#"
subject_id\tpredicate_id\tpredicate_modifier\tobject_id\tmapping_justification
B:1\tskos:exactMatch\t\tA:1\tsemapv:ManualMappingCuration
A:2\tskos:exactMatch\tNot\tB:2\tsemapv:ManualMappingCuration
A:2\tskos:broadMatch\t\tB:3\tsemapv:ManualMappingCuration
A:3\tskos:exactMatch\t\tB:3\tsemapv:LexicalMatching
"""
OAEI = """<rdf:RDF xmlns="http://knowledgeweb.semanticweb.org/heterogeneity/alignment"
  xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Alignment>
  <map><Cell><entity1 rdf:resource="http://a.org/x_1"/><entity2 rdf:resource="http://b.org/y#1"/>
    <measure>1.0</measure><relation>=</relation></Cell></map>
  <map><Cell><entity1 rdf:resource="http://a.org/x_2"/><entity2 rdf:resource="http://b.org/y#2"/>
    <measure>1.0</measure><relation>&lt;</relation></Cell></map></Alignment></rdf:RDF>"""


@pytest.mark.parametrize(
    ("content", "skipped"),
    [
        (SSSOM, {"not an equivalence": 2, "inferred": 1}),
        (OAEI, {"not an equivalence": 1}),
        ("<http://a.org/x_1> <http://www.w3.org/2002/07/owl#sameAs> <http://b.org/y#1> .", {}),
        (gzip.compress(b"http://a.org/x_1\thttp://b.org/y#1\n"), {}),
        (
            "\ufeffOur links\r\n\r\nRight;LEFT;Note\r\nhttp://b.org/y#1; http://a.org/x_1;ok\r\n"
            ";http://a.org/x_2;to do\r\n;;\r\n",
            {"no partner given": 1},
        ),
    ],
    ids=["sssom", "oaei", "n-triples", "headerless", "spreadsheet"],
)
def test_only_confirmed_equivalences_are_imported(saved, content, skipped):
    assert read_labels(saved(content), GRAPHS) == (Labels(np.array([[0, 0]])), skipped)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("left,right\nhttp://a.org/x_1,y9", "line 2: the right graph has no node 'y9'"),
        ("left,right,status\nhttp://a.org/x_1,http://b.org/y#1,wrong", "status 'wrong'"),
        (OAEI[:300], "cannot be read"),
        ("left,right\né,é".encode("latin-1"), "not in UTF-8"),
        ("", "no links"),
    ],
)
def test_a_bad_label_file_names_its_fault(saved, content, said):
    with pytest.raises(InvalidInput, match=said):
        read_labels(saved(content), GRAPHS)


@pytest.mark.parametrize(
    "content",
    [
        "a1\tknows\tb, 2\na1\tname\tAda\n",
        'a1,knows,"b, 2"\na1,rdfs:label,Ada',
        "\ufeffPeople\r\n\r\nObject;Predicate;SUBJECT;Note\r\n"
        "b, 2;knows;a1;x\r\n;;;\r\nAda;Label;a1;\r\n",
    ],
)
def test_tables_of_triples_as_people_save_them(saved, content):
    graph = read_graph(saved(content))
    assert (graph.triples, graph.names) == ([("a1", "knows", "b, 2")], {"a1": "Ada"})


def test_a_ragged_table_is_refused(saved):
    with pytest.raises(InvalidInput, match="line 2 has 4 cells"):
        read_graph(saved("a,knows,b\nLovelace, Ada,knows,b\nc,knows,d"))


def test_half_a_header_is_refused(saved):
    with pytest.raises(InvalidInput, match="must name the columns head and tail"):
        read_graph(saved("relation,tail\nknows,b"))


def test_one_id_typed_in_two_ways_is_one_node(saved):
    graph = read_graph(saved("Andr\xe9 Gide,knows,b\nAndre\u0301\xa0Gide,knows,c"))
    assert {head for head, _, _ in graph.triples} == {"André Gide"}


def test_readable_ids_serve_as_names_and_codes_do_not(saved):
    rdf = "<http://x/Ada_Lovelace> <http://x/knows> <http://x/Andr%C3%A9> ."
    assert sorted(read_graph(saved(rdf, "g.nt")).names.values()) == ["Ada Lovelace", "André"]
    assert read_graph(saved("Q1,P2,Q3")).names == {}


def test_a_shared_authority_link_is_a_stated_match(saved):
    stated = [
        read_graph(saved(f"{side}1,to,{side}2\n{side}1,skos:exactMatch,http://viaf.org/7"))
        for side in "ab"
    ]
    graphs = build_graphs(stated, 10, 10)
    assert stated_matches(stated, graphs).named(graphs) == [Label("a1", "b1")]


def align(*arguments):
    result = CliRunner().invoke(main, ["align", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_command_infers_links_by_name(saved, tmp_path):
    left = saved("\n".join(map(",".join, FAMILY)), "left.csv")
    right = saved("\n".join(map("\t".join, FAMILY)).upper(), "right.tsv")
    align("infer", left, right, "-o", tmp_path / "links.csv")
    rows = list(csv.DictReader((tmp_path / "links.csv").open()))
    assert len(rows) == 6 and all(row["left"].upper() == row["right"] for row in rows)
    assert align("infer", left, right, "--no-names").count("\n") == 1


def test_the_command_ranks_and_simulates(saved, tmp_path):
    graphs, matches = generated(150)
    tables = [side["triples"] for side in as_json(graphs).values()] + [
        Labels(matches).named(graphs)
    ]
    left, right, gold = (
        saved("\n".join(map(",".join, rows)), f"{n}.csv") for n, rows in enumerate(tables)
    )
    assert len(json.loads(align("rank", left, right, "--limit", 4, "--json", "-"))["nodes"]) == 4
    plot = tmp_path / "curves.svg"
    options = "--gold", gold, "--queries", 30, "--batch", 15, "--plot", plot, "--json", "-"
    curves = json.loads(align("simulate", left, right, *options))
    assert curves["auto"]["hits_at_1"][-1] > 0.8
    assert f"degree ({curves['degree']['area']:.3f})" in plot.read_text()
