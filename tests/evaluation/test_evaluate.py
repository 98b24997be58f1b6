import json
from pathlib import Path

import pytest

from recommender.api import LinkwrightError
from recommender.linking.linker import Linker
from tests.evaluation.letters import ADA, BABBAGE, SOURCES, letters, write_letters
from tests.requests import marked


def test_methods_stand_side_by_side(run, tmp_path):
    write_letters(tmp_path / "letters")
    shown = run("evaluate letters --folds 2 -m default,String -m string+ranksvm --json r.json")
    report = json.loads(Path("r.json").read_text())
    assert (report["documents"], report["links"], report["notes"]) == (6, 24, [])
    assert list(report["results"]) == ["default", "string", "string+ranksvm"]
    default, string, ranksvm = report["results"].values()
    assert default["figures"]["link_f1"] == string["figures"]["link_f1"] == 1
    assert sum(default["importance"].values()) == pytest.approx(1)
    assert string["importance"] == {}
    assert "mention_label_levenshtein" in ranksvm["importance"]
    assert "| link F1 " in shown.stdout and "Calibration (default)" in shown.stdout


def test_a_document_never_learns_from_itself(linkwright):
    names = ["Zebedee", "Quartermain", "Fitzwilliam", "Hornblower"]
    report = linkwright.evaluate([marked(f"[{name}|{ADA}] came.") for name in names], ["string"])
    assert report.protocol == "Cross-validation in 4 folds"
    assert report.results["string"].error_counts == {"missed": 4}
    assert report.results["string"].figures.candidate_recall == 0


def test_a_given_split_names_its_errors(run, tmp_path):
    write_letters(tmp_path / "train")
    write_letters(tmp_path / "test", [f"The [Enchantress|{BABBAGE}] left.", SOURCES[0]])
    shown = " ".join(run("evaluate test --train train -m string").stdout.split())
    assert "| 1 | wrong link | Enchantress | Ada Lovelace | Charles Babbage | 0.xmi |" in shown
    assert "both learnt and scored: 1" in shown


def test_cold_learns_nothing(run, tmp_path):
    write_letters(tmp_path / "letters")
    results = json.loads(run("evaluate letters --cold --json -").stdout)["results"]
    assert results["levenshtein-1"]["figures"]["link_recall"] == 0
    assert results["default"]["figures"]["accuracy_at_1"] >= 0.75


def test_notes_say_what_would_mislead(linkwright):
    documents = [*letters(), marked("[Ann|urn:ann] came."), marked("Nobody came.")]
    lacking, empty = linkwright.evaluate(documents, ["string"]).notes
    assert "lacks 1 of the 4 entities" in lacking and "urn:ann" in lacking
    assert "without annotations" in empty


@pytest.mark.parametrize(
    ("line", "kb", "status", "complaint"),
    [
        ("evaluate letters -m svm", True, 1, "no method 'svm'"),
        ("evaluate letters -m ranksvm", False, 1, "needs a knowledge base"),
        ("evaluate letters --cold --folds 3", True, 2, "only one of"),
        ("evaluate letters --json missing/r.json", True, 2, "does not exist"),
        ("evaluate letters --recommender best", True, 1, "linker-best"),
        ("evaluate letters --feature value", True, 1, "the feature value of"),
        ("simulate letters", False, 1, "needs a knowledge base"),
        ("simulate letters -r svm", True, 1, "no ranker 'svm'"),
        ("simulate letters --plot curves.doc", True, 2, ".png"),
    ],
)
def test_mistakes_are_explained(run, tmp_path, line, kb, status, complaint):
    write_letters(tmp_path / "letters")
    assert complaint in run(line, status, kb).stderr


def test_a_simulation_draws_and_reports_every_batch(run, tmp_path):
    write_letters(tmp_path / "letters")
    curves = json.loads(run("simulate letters -r auto,ranksvm --batch 6 --json -").stdout)
    for curve in curves.values():
        assert [(b["learnt"], b["links"]) for b in curve["batches"]] == [(10, 6), (16, 6), (22, 2)]
        assert sum(curve["overall"]["phases"].values()) == pytest.approx(1)
    assert curves["auto"]["overall"]["accuracy_at_1"] == 1
    assert Path("learning-curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_annotator_searches_in_three_phases_and_the_ranker_learns_what_was_typed(
    linkwright, monkeypatch
):
    fitted, fit = [], Linker.fit
    monkeypatch.setattr(Linker, "fit", lambda self, docs: fitted.append(docs) or fit(self, docs))
    seed = marked(f"[Ada Lovelace|{ADA}] " * 10)
    hard = marked(
        f"[Charles Babbage|{BABBAGE}], [Babbage (friend of Mary Somerville)|{BABBAGE}],"
        f" [Xq|http://example.org/somerville], [Zzz|urn:nobody] and [Ada Lovelace|{ADA}]."
    )
    first, _ = linkwright.simulate([seed, hard], batch=4, shown=1)["auto"].batches
    assert first.phases == {"mention": 0.25, "first word": 0.25, "label": 0.25, "not found": 0.25}
    assert (first.accuracy_at_1, first.searched_accuracy_at_1) == (0.25, 0.75)
    assert [[len(d.annotations) for d in documents] for documents in fitted] == [[10], [10, 4]]
    assert list(fitted[1][1].queries.values()) == ["Babbage", "Mary Somerville"]


def test_a_simulation_needs_more_links_than_its_seed(linkwright):
    with pytest.raises(LinkwrightError, match="there are 8"):
        linkwright.simulate(letters()[:2])
