"""`linkwright align`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kb.wording import counted
from recommender.alignment.formats import EXPORT_START, FORMATS, FormatName
from recommender.alignment.strategies import STRATEGIES, StrategyName
from recommender.cli import offline
from recommender.cli.options import OutputFile, force_option

if TYPE_CHECKING:
    from recommender.alignment.labels import Labels
    from recommender.services.alignment.offline import Alignment

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = OutputFile()
_STRATEGY = click.Choice(STRATEGIES)
_SOURCE_OPTIONS = [
    click.argument("left"),
    click.argument("right"),
    click.option(
        "--left-scope",
        multiple=True,
        metavar="TYPE",
        help="Align only this type or class. May be repeated.",
    ),
    click.option("--right-scope", multiple=True, metavar="TYPE", help="Likewise."),
    click.option(
        "--left-name-field",
        multiple=True,
        metavar="FIELD",
        help="The column or property that holds the names. Several are joined.",
    ),
    click.option("--right-name-field", multiple=True, metavar="FIELD", help="Likewise."),
    click.option("--left-names", type=_FILE, help="A table of node and name."),
    click.option("--right-names", type=_FILE, help="Likewise."),
    click.option("--names/--no-names", default=True, help="Without names, only structure counts."),
    click.option(
        "--aligner", type=click.Choice(["auto", "gcn"]), default="auto", show_default=True
    ),
    click.option(
        "--remove-exclusives",
        is_flag=True,
        help="Drop the triples of nodes labelled as having no partner.",
    ),
    click.option(
        "--labels",
        "label_files",
        type=_FILE,
        multiple=True,
        help="Known links, as CSV, SSSOM, RDF or OAEI. May be repeated.",
    ),
    click.option(
        "--accept-inferred",
        is_flag=True,
        help="Also take the links in --labels that a program made as known.",
    ),
    click.option(
        "--seed-labels/--no-seed-labels",
        default=True,
        help="Whether the graphs' own owl:sameAs and skos:exactMatch links count as known.",
    ),
    click.option("--config", type=_FILE, help="A TOML file of settings, such as limits."),
    force_option,
]


def _with_alignment(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the common options, and passes `alignment` in their place."""

    @wraps(function)
    def run(**options: Any) -> None:
        from tqdm import tqdm

        from recommender.services.alignment.offline import Alignment, Side
        from recommender.settings import load_settings

        config, label_files = options.pop("config"), options.pop("label_files")
        settings = load_settings(config)
        left, right = (
            Side(*(options.pop(side + part) for part in ("", "_scope", "_name_field", "_names")))
            for side in ("left", "right")
        )
        inputs = [Path(left.source), Path(right.source), left.names, right.names, config]
        inputs += [
            *label_files,
            *settings.input_files,
            options.get("gold"),
            *options.get("test", ()),
        ]
        _check_outputs(options, inputs, options.pop("force"))
        with tqdm(bar_format="{desc} [{elapsed}]", leave=False, disable=None) as bar:
            alignment = Alignment(
                left,
                right,
                structure_only=not options.pop("names"),
                progress=bar.set_description_str,
                settings=settings,
                **{
                    key: options.pop(key) for key in ("aligner", "seed_labels", "remove_exclusives")
                },
            )
            for side, found in alignment.report().items():
                _say_what_was_read(side, found)
            accept = options.pop("accept_inferred")
            for path in label_files:
                offline.note(*(f"{path.name}: {n}" for n in alignment.read_labels(path, accept)))
            function(alignment, **options)

    for option in reversed(_SOURCE_OPTIONS):
        run = option(run)
    return run


def _check_outputs(options: dict[str, Any], inputs: Sequence[Path | None], force: bool) -> None:
    from recommender.overwriting import check_outputs, starts_with

    for name, start in {
        "output": EXPORT_START,
        "json_path": r'\{\s*("nodes": \[\s*(\]|\{\s*"side": )|"[\w-]+": \{\s*"queries": )',
        "plot": r"(.PNG|<\?xml|%PDF).*Linkwright alignment",
    }.items():
        check_outputs([options.get(name)], inputs, starts_with(start), force)


def _say_what_was_read(side: str, found: dict[str, Any]) -> None:
    line = f"{side.title()}: {counted(found['nodes'], 'node')}, {found['named']:,} with a name"
    if found["triples"]:
        line += f", {counted(found['triples'], 'triple')}"
    for what in ("types", "fields"):
        if names := [each["name"] for each in found[what]]:
            line += f". {what.title()}: {', '.join(names[:6])}{' and more' * (len(names) > 6)}"
    offline.say(f"{line}.")
    offline.note(*found["left_out"])


def _say_estimate(alignment: Alignment, threshold: float | None = None) -> None:
    precision, recall, in_doubt, settled = alignment.estimate(threshold)
    if precision is not None:
        offline.say(
            f"Estimated precision {precision:.2f} and recall {recall:.2f}. In doubt: {in_doubt:,}."
            + " More answers would add little." * settled
        )


def _matches_in(path: Path, alignment: Alignment) -> Labels:
    from recommender.alignment.formats.labels import read_labels
    from recommender.alignment.labels import Labels

    found = read_labels(path, alignment.task.graphs, accept_inferred=True)
    offline.note(*(f"{path.name}: {note}" for note in found.notes))
    return Labels(found.labels.matches)


@click.group("align")
def command() -> None:
    """Align two tables of records, ontologies or knowledge graphs, with no server.

    LEFT and RIGHT are anything that --kb takes, or tables of head, relation and tail.
    """


@command.command()
@_with_alignment
@click.option("--output", "-o", type=_OUTPUT, callback=offline.writable, help="[default: print]")
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(FORMATS)),
    help="[default: by the output's suffix (.tsv, .ttl, .rdf), or csv]",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="The least confidence of an inferred link.  [default: the one that promises the best F1]",
)
def infer(
    alignment: Alignment, output: Path | None, kind: FormatName | None, threshold: float | None
) -> None:
    """Write the known and the inferred links."""
    if output and output != Path("-"):
        alignment.write(output, kind, threshold)
        suffixes = [each.suffix.rpartition(".")[2] for each in FORMATS.values()]
        if not kind and output.suffix[1:].lower() not in ("", *suffixes):
            offline.note(
                f"{output} holds CSV, since {output.suffix} names no format that can be written."
                f" Those are {', '.join(each.suffix for each in FORMATS.values())}."
            )
    else:
        click.echo(alignment.export(kind or "csv", threshold).encode(), nl=False)
    known = len(alignment.labels.matches)
    inferred = sum(link.status == "inferred" for link in alignment.links(threshold))
    offline.say(f"Known matches: {known:,}. Inferred: {inferred:,}.")
    _say_estimate(alignment, threshold)
    if not known + inferred:
        offline.say("Label the nodes that `align rank` lists, and pass them as --labels.")


@command.command()
@_with_alignment
@click.option("--strategy", "-s", type=_STRATEGY, default="auto", show_default=True)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@offline.json_option
def rank(
    alignment: Alignment,
    strategy: StrategyName,
    limit: int,
    seed: int,
    json_path: Path | None,
) -> None:
    """List the nodes to label next, and why."""
    from recommender.alignment.graphs import SIDES
    from recommender.evaluation.tables import table

    ranked = alignment.rank(strategy, limit, seed)
    graphs = dict(zip(SIDES, alignment.task.graphs, strict=True))
    rows = [
        (side, node, graphs[side].names[graphs[side].positions[node]], score, reason)
        for side, node, score, reason in ranked
    ]
    header = "side", "node", "name", "score", "reason"
    nodes = [dict(zip(header, row, strict=True)) for row in rows]
    offline.show(table(header, rows), {"nodes": nodes}, json_path)
    if strategy == "auto" and alignment.task.aligner == "auto":
        _say_estimate(alignment)


@command.command()
@_with_alignment
@click.option(
    "--gold", type=_FILE, required=True, help="The true links, which answer the questions."
)
@click.option(
    "--test",
    type=_FILE,
    multiple=True,
    help="Links to score Hits@1 on, which are never asked about. May be repeated.",
)
@click.option(
    "--hold-out",
    type=click.FloatRange(0, 1),
    default=0.7,
    show_default=True,
    help="The share of the gold links to test on, unless --test names them."
    " With 0, any node may be asked about.",
)
@click.option(
    "--strategy",
    "-s",
    "strategies",
    type=_STRATEGY,
    multiple=True,
    default=["auto", "random", "degree"],
    show_default=True,
    help="May be repeated.",
)
@click.option("--queries", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--batch", type=click.IntRange(1), help="[default: a tenth of the queries]")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--plot",
    type=_OUTPUT,
    callback=offline.writable,
    default="alignment-curves.png",
    show_default=True,
    help="Where to draw the curves: a .png, .svg or .pdf file.",
)
@offline.json_option
def simulate(
    alignment: Alignment,
    gold: Path,
    test: tuple[Path, ...],
    hold_out: float,
    strategies: tuple[StrategyName, ...],
    queries: int,
    batch: int | None,
    seed: int,
    plot: Path,
    json_path: Path | None,
) -> None:
    """Compare strategies: answer their questions from known links, and plot the quality."""
    from recommender.alignment.labels import Labels
    from recommender.evaluation.alignment import Oracle, simulate_labelling
    from recommender.evaluation.alignment_plot import describe_curves, draw_curves

    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("it must end in .png, .svg or .pdf.", param_hint="--plot")
    task = alignment.task
    held_out = Labels(*(_matches_in(path, alignment).table for path in test)) if test else hold_out
    oracle = Oracle(task.graphs, _matches_in(gold, alignment), held_out, alignment.labels, seed)
    curves = {
        name: simulate_labelling(
            task.afresh(), oracle, name, queries, batch, seed, alignment.progress
        )
        for name in strategies
    }
    offline.show(describe_curves(curves), curves, json_path)
    draw_curves(curves, plot)
    offline.say(f"The curves are in {plot}.")
