"""`linkwright simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from recommender.cli import offline
from recommender.cli.options import OutputFile, force_option

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("simulate")
@click.argument("annotated", nargs=-1, required=True, type=offline.EXISTING)
@click.option(
    "--ranker",
    "-r",
    "rankers",
    multiple=True,
    default=["auto", "most-frequent", "ranksvm"],
    show_default=True,
    help="auto, most-frequent, ranksvm, ranknet, lightgbm or all. May be repeated.",
)
@click.option(
    "--batch",
    type=click.IntRange(1),
    help="Links between refits.  [default: a twentieth of all, and at least 10]",
)
@click.option("--links", type=click.IntRange(1), help="Stop after this many links.")
@click.option(
    "--shown",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    help="How many candidates the annotator reads before searching again.",
)
@click.option(
    "--plot",
    type=OutputFile(),
    callback=offline.writable,
    default="learning-curves.png",
    show_default=True,
    help="Where to draw the curves: a .png, .svg or .pdf file.",
)
@offline.json_option
@force_option
@offline.with_annotation_options
def command(
    settings: Settings,
    annotated: tuple[Path, ...],
    rankers: tuple[str, ...],
    batch: int | None,
    links: int | None,
    shown: int,
    plot: Path,
    json_path: Path | None,
    force: bool,
    layer: str | None,
    feature: str | None,
    user: str | None,
    recommender: str | None,
) -> None:
    """Replay an annotation project, and draw how fast each ranker learns.

    ANNOTATED is an INCEpTION project export (zip), XMI, NIF or TEI files, or folders of these.
    """
    from recommender.evaluation.curves import draw_curves, is_our_plot
    from recommender.evaluation.methods import parse_rankers
    from recommender.evaluation.tables import describe_curves
    from recommender.overwriting import check_outputs

    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("it must end in .png, .svg or .pdf.", param_hint="--plot")
    parse_rankers(rankers)
    inputs = [*annotated, *settings.input_files]
    offline.check_json(json_path, inputs, force)
    check_outputs([plot], inputs, is_our_plot, force)
    linkwright = offline.open_linkwright(settings, recommender)
    corpus = linkwright.read(*annotated, layer=layer, feature=feature, user=user)
    offline.prepare(linkwright)
    offline.note(*linkwright.warnings(corpus))
    curves = linkwright.simulate(corpus, rankers, batch, links, shown)
    offline.show(describe_curves(curves), curves, json_path)
    draw_curves(curves, plot)
    click.echo(f"The learning curves are in {plot}.", err=True)
