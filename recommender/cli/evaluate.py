"""`linkwright evaluate`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recommender.cli import offline
from recommender.cli.options import force_option

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("evaluate")
@click.argument("annotated", nargs=-1, required=True, type=offline.EXISTING)
@click.option(
    "--method",
    "-m",
    "methods",
    multiple=True,
    default=["default", "levenshtein-1"],
    show_default=True,
    help="default, string, levenshtein-1, levenshtein-2, ranksvm, ranknet, lightgbm, all, or"
    " DETECTOR+RANKER. May be repeated.",
)
@click.option("--folds", type=click.IntRange(2), help="Rounds of cross-validation.  [default: 10]")
@click.option(
    "--train",
    multiple=True,
    type=offline.EXISTING,
    help="Learn from these, and score all of ANNOTATED. May be repeated.",
)
@click.option("--cold", is_flag=True, help="Learn nothing, as on a project's first day.")
@click.option(
    "--errors",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    help="How many of the commonest errors to list.",
)
@offline.json_option
@force_option
@offline.with_annotation_options
def command(
    settings: Settings,
    annotated: tuple[Path, ...],
    methods: tuple[str, ...],
    folds: int | None,
    train: tuple[Path, ...],
    cold: bool,
    errors: int,
    json_path: Path | None,
    force: bool,
    layer: str | None,
    feature: str | None,
    user: str | None,
    recommender: str | None,
) -> None:
    """Measure how well linking works on your own annotations.

    ANNOTATED is an INCEpTION project export (zip), XMI, NIF or TEI files, or folders of these.

    \b
      linkwright evaluate project.zip --kb people.ttl
      linkwright evaluate test/ --train train/ --kb people.ttl -m all
    """
    from recommender.evaluation.tables import describe_report

    if sum(map(bool, (folds, train, cold))) > 1:
        raise click.UsageError("Give only one of --folds, --train and --cold.")
    offline.check_json(json_path, [*annotated, *train, *settings.input_files], force)
    linkwright = offline.open_linkwright(settings, recommender)
    linkwright.methods(methods)
    read = partial(linkwright.read, user=user)
    corpus = read(*annotated, layer=layer, feature=feature)
    layer, feature = corpus.layer or layer, corpus.feature or feature
    learnt = read(*train, layer=layer, feature=feature) if train else None
    offline.prepare(linkwright)
    report = linkwright.evaluate(corpus, methods, folds or 10, () if cold else learnt, errors)
    offline.show(describe_report(report), report, json_path)
