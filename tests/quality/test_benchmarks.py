import subprocess
import sys
from pathlib import Path

from benchmarks.linking_corpora import LinkingCorpus

ROOT = Path(__file__).parents[2]
TERMINOLOGY = "D1|100||Gout|Podagra\nD2||Asthma\n"
ARTICLE = """{id}|t|Podagra.
{id}|a|Asthma and gout or asthma.
{id}\t0\t7\tPodagra\tSpecificDisease\tOMIM:100
{id}\t9\t15\tAsthma\tSpecificDisease\tD2
{id}\t20\t34\tgout or asthma\tCompositeMention\tD1|D2

"""


def script(name, *arguments):
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    return subprocess.check_output(command, cwd=ROOT, text=True)


def test_a_corpus_is_converted_and_scored(tmp_path):
    files = {
        "disorder-normalizer/ncbi-data/TERMINOLOGY.txt": TERMINOLOGY,
        "ncbi-disease/original-data/train/NCBItrainset_corpus.txt": ARTICLE.format(id=1) * 2,
        "ncbi-disease/original-data/devel/NCBIdevelopset_corpus.txt": ARTICLE.format(id=2),
        "ncbi-disease/original-data/test/NCBItestset_corpus.txt": ARTICLE.format(id=3),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
    corpus = tmp_path / "corpus"
    assert script("corpora", "ncbi-disease", tmp_path, corpus).startswith("3 documents, 9 ")
    (document,) = LinkingCorpus.read(corpus).split("train")
    assert [(document.text[begin:end], *iris) for begin, end, iris in document.annotations] == [
        ("Podagra", "http://id.nlm.nih.gov/mesh/D1"),
        ("Asthma", "http://id.nlm.nih.gov/mesh/D2"),
        ("gout or asthma",),
    ]

    runs = ["cold", "partial", "loop"]
    options = ["--modes", *runs, "--embeddings", "off", "--data-dir", tmp_path / "data"]
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")]
        for line in script("linking", corpus, *options).splitlines()
    )
    assert [row[header.index("mode")] for row in rows] == runs
    assert {row[header.index("accuracy at 1")] for row in rows} == {"1.000"}
