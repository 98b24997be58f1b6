"""sssom-py, the format's reference library, reads back every row of an export."""

import json
import subprocess

import pytest

from recommender.alignment.formats.export import list_links
from recommender.alignment.graphs import Graph
from tests.alignment.test_label_files import INFERRED, LABELS, STATED, exported
from tests.servers.support import CACHE, require

pytestmark = pytest.mark.servers

PYTHON = CACHE / "sssom/bin/python"
READ = """
import copy, json, sys
from sssom.parsers import parse_sssom_rdf, parse_sssom_table
from sssom.validators import validate

sets = parse_sssom_table(sys.argv[1]), parse_sssom_rdf(sys.argv[2])
validate(sets[0])
copy.deepcopy(sets[0]).clean_prefix_map()
print(json.dumps([
    [
        [each.converter.expand(row[end + "_id"], passthrough=True) for end in ("subject", "object")]
        + [row[slot] for slot in ("subject_label", "object_label", "predicate_modifier")]
        + [row["predicate_id"], float(row["confidence"])]
        for row in each.df.fillna("").to_dict("records")
    ]
    for each in sets
]))
"""
NODES = {
    "http://x.org/Zürich": "-ase enzymes",
    "http://x.org/Paris_(Texas)": 'Charles "C." Babbage',
    "http://x.org/place/7/": "Room #7",
    "http://x.org/李白": "李白",
    "plain id, 5": "+ strand",
}


def test_every_row_is_read_back(tmp_path):
    require(PYTHON.exists(), "sssom-py")
    graphs = (Graph.from_triples([], NODES),) * 2
    paths = tmp_path / "links.sssom.tsv", tmp_path / "links.ttl"
    for path, kind in zip(paths, ("sssom", "turtle"), strict=True):
        path.write_text(exported(graphs, kind), "utf-8")
    done = subprocess.run([PYTHON, "-c", READ, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    predicates = {"broader": "skos:broadMatch", "narrower": "skos:narrowMatch"}
    expected = [
        [
            *link.iris,
            *link[-2:],
            "Not" * (link.status == "different"),
            predicates.get(link.status, "skos:exactMatch"),
            link.confidence,
        ]
        for link in list_links(graphs, LABELS, INFERRED, STATED)
    ]
    for rows in json.loads(done.stdout.replace("owl:sameAs", "skos:exactMatch")):
        assert sorted(rows) == sorted(expected)
