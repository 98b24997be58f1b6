"""`linkwright missing`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from recommender.cli import offline
from recommender.cli.options import force_option

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("missing")
@click.argument("documents", nargs=-1, required=True, type=offline.EXISTING)
@offline.report_option
@force_option
@click.option(
    "--train",
    multiple=True,
    type=offline.EXISTING,
    help="Learn from these too, besides the links that DOCUMENTS have. May be repeated.",
)
@offline.with_annotation_options
def command(
    settings: Settings,
    documents: tuple[Path, ...],
    output: Path | None,
    force: bool,
    train: tuple[Path, ...],
    layer: str | None,
    feature: str | None,
    user: str | None,
    recommender: str | None,
) -> None:
    """List the names that the knowledge base lacks, most worth adding first.

    DOCUMENTS are TEI, XMI, NIF or text files, an INCEpTION project export (zip), or folders of
    these. They need not be annotated. With its ids filled in, the CSV is a knowledge base.

    \b
      linkwright missing letters/ --kb indices/ -o missing.csv
    """
    from recommender.evaluation.review.reports import is_page, is_unused_list, write_missing_names
    from recommender.overwriting import check_outputs

    check_outputs([output], [*documents, *train, *settings.input_files], is_unused_list, force)
    linkwright = offline.open_linkwright(settings, recommender)
    corpus = linkwright.read(*documents, layer=layer, feature=feature, user=user, annotated=False)
    taught = linkwright.read(*train, layer=layer, feature=feature, user=user) if train else None
    offline.prepare(linkwright)
    names = linkwright.missing(corpus, taught or ())
    offline.note(*linkwright.warnings(corpus), *(taught.left_out if taught else ()))
    offline.write_report(output, write_missing_names(names, is_page(output)))
    mentions = sum(len(name.places) for name in names)
    offline.say(
        f"Documents {len(corpus.documents):,}, names {len(names):,}, mentions {mentions:,}."
    )
