import csv
import json

import pytest
from click.testing import CliRunner

from recommender.alignment.labels import Label, Labels
from recommender.alignment.sources import read_file, stated_matches
from recommender.cli import main
from recommender.errors import InvalidInput
from tests.alignment.support import FAMILY, as_json, generated


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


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
    graph = read_file(saved(content))
    assert (graph.nodes, graph.names) == (["a1", "b, 2"], ["Ada", ""])
    assert (graph.relations, graph.triples.tolist()) == (["knows"], [[0, 0, 1]])


def test_a_ragged_table_is_refused(saved):
    with pytest.raises(InvalidInput, match="row 2 has 4 cells"):
        read_file(saved("a,knows,b\nLovelace, Ada,knows,b\nc,knows,d"))


def test_half_a_header_is_refused(saved):
    with pytest.raises(InvalidInput, match="must name the columns head and tail"):
        read_file(saved("relation,tail\nknows,b"))


def test_one_id_typed_in_two_ways_is_one_node(saved):
    graph = read_file(saved("Andr\xe9 Gide,knows,b\nAndre\u0301\xa0Gide,knows,c"))
    assert graph.nodes == ["André Gide", "b", "c"]


def test_readable_ids_serve_as_names_and_codes_do_not(saved):
    rdf = "<http://x/Ada_Lovelace> <http://x/knows> <http://x/Andr%C3%A9> ."
    assert sorted(read_file(saved(rdf, "g.nt")).names) == ["Ada Lovelace", "André"]
    assert read_file(saved("Q1,P2,Q3")).names == ["", ""]


def test_a_shared_authority_link_is_a_stated_match(saved):
    graphs = [
        read_file(saved(f"{side}1,to,{side}2\n{side}1,skos:exactMatch,http://viaf.org/7"))
        for side in "ab"
    ]
    assert stated_matches(graphs).named(graphs) == [Label("a1", "b1")]


@pytest.mark.parametrize(
    "content",
    [
        "id,label,description\np1,Ada,mathematician\np2,Mary,scientist",
        "id,name\np1,Ada\np2,Mary",
        "People\n\nName;Subject;Object;ID;Year\nAda;sums;engine;p1;1843\nMary;stars;sky;p2;1831",
    ],
)
def test_records_are_records(saved, content):
    graph = read_file(saved(content))
    assert (graph.nodes, graph.names, len(graph.triples)) == (["p1", "p2"], ["Ada", "Mary"], 0)


def test_a_header_of_ids_is_no_triple(saved):
    graph = read_file(saved("source_id,target_id,relation\na,b,knows\nc,b,knows"))
    assert (graph.nodes, graph.relations) == (["a", "b", "c"], ["knows"])


def test_a_relation_called_name_is_no_heading(saved):
    assert read_file(saved("a1,name,Ada\na2,name,Mary\na1,knows,a2")).names == ["Ada", "Mary"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("p1,Ada,poet\np2,Mary,clerk\np3,Jane,cook", "no known header"),
        ("Ada met Mary in London, not in Paris. None of them stayed.", "looks like prose"),
        ("Ada\nMary", "no table of two or more columns"),
        ("", "no table of two or more columns"),
    ],
)
def test_what_is_ambiguous_gets_a_message(saved, content, said):
    with pytest.raises(InvalidInput, match=f"file.csv cannot be read: .*{said}"):
        read_file(saved(content))


def test_instances_keep_their_own_names_beside_a_labelled_schema(saved):
    rdf = """@prefix : <http://x/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    :Inn a rdfs:Class ; rdfs:label "Inn" . :i1 a :Inn ; :name "The Swan" ; :phone "12" ."""
    record = read_file(saved(rdf, "inns.ttl")).records[1]
    assert (record.labels, record.literals) == (("The Swan",), (("http://x/phone", "12"),))


def refusal(*arguments):
    result = CliRunner().invoke(main, ["align", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code
    return result.stderr


def test_the_command_writes_over_its_own_output_only(saved, tmp_path):
    left, other = saved("id,name\np1,Ada\np2,Mary"), saved("mine", "other.csv")
    assert "one of the inputs" in refusal("infer", left, left, "-o", left, "--force")
    assert "no earlier output" in refusal("rank", left, left, "--json", other, "--force")
    gold = "--gold", saved("p1,p1", "gold.csv"), "--hold-out", 0, "-s", "auto"
    for command, *options, name in (
        ("infer", "-o", "links.ttl"),
        ("rank", "--json", "ranked.json"),
        *(("simulate", *gold, "--plot", f"plot.{kind}") for kind in ("png", "svg", "pdf")),
    ):
        arguments = command, left, left, *options, tmp_path / name
        align(*arguments)
        assert "add --force" in refusal(*arguments)
        align(*arguments, "--force")


def test_the_command_keeps_the_configured_limits(saved):
    left, config = saved("id,name\np1,Ada\np2,Mary"), saved("limits.graph_nodes = 1", "c.toml")
    assert "has 2 nodes; the limit is 1" in refusal("infer", left, left, "--config", config)


def test_the_command_takes_a_configured_knowledge_base(saved, tmp_path):
    left = saved("id,name\np1,Ada\np2,Mary")
    config = saved(f'data_dir = "{tmp_path}/data"\nknowledge_bases.ours = "{left}"', "c.toml")
    assert align("infer", "ours", left, "--config", config).count("inferred") == 2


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
    assert curves["auto"]["hits_at_1"][-1] > 0.8 and curves["auto"]["f1"][-1] > 0.7
    assert f"degree ({curves['degree']['area']:.3f})" in plot.read_text()


def test_the_command_says_when_a_suffix_belies_the_format(saved, tmp_path):
    left = str(saved("id,name\np1,Ada\np2,Mary"))
    for name, warned in {"a.xlsx": True, "b.CSV": False, "c.tsv": False, "d": False}.items():
        output = str(tmp_path / name)
        result = CliRunner().invoke(main, ["align", "infer", left, left, "-o", output])
        assert (result.exit_code, "holds CSV" in result.stderr) == (0, warned)
