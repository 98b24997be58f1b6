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
