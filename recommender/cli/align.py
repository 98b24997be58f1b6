"""`linkwright align`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from recommender.alignment.formats import FORMATS, FormatName
from recommender.alignment.strategies import STRATEGIES, StrategyName
from recommender.cli import offline

if TYPE_CHECKING:
    from recommender.alignment.labels import Labels
    from recommender.alignment.task import Progress, Task

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_STRATEGY = click.Choice(STRATEGIES)
_SUFFIXES = {Path("name" + kind.suffix).suffix: name for name, kind in FORMATS.items()}
_GRAPH_OPTIONS = [
    click.argument("left", type=_FILE),
    click.argument("right", type=_FILE),
    click.option("--left-names", type=_FILE, help="A table of node and name."),
    click.option("--right-names", type=_FILE, help="Likewise."),
    click.option("--names/--no-names", default=True, help="Without names, only structure counts."),
    click.option(
        "--aligner", type=click.Choice(["auto", "gcn"]), default="auto", show_default=True
    ),
    click.option("--remove-exclusives", is_flag=True, help="Drop the triples of exclusive nodes."),
    click.option(
        "--labels",
        "label_files",
        type=_FILE,
        multiple=True,
        help="Known links, as CSV, SSSOM, RDF or OAEI. May be repeated.",
    ),
    click.option("--accept-inferred", is_flag=True, help="Take inferred links in them as known."),
    click.option(
        "--seed-labels/--no-seed-labels",
        default=True,
        help="Whether the graphs' own owl:sameAs and skos:exactMatch links count as known.",
    ),
]


def _with_task(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the common options, and passes `task` and `labels` in their place."""

    @wraps(function)
    def run(
        left: Path,
        right: Path,
        left_names: Path | None,
        right_names: Path | None,
        names: bool,
        aligner: Any,
        remove_exclusives: bool,
        label_files: tuple[Path, ...],
        accept_inferred: bool,
        seed_labels: bool,
        **options: Any,
    ) -> None:
        from recommender.alignment.formats.graphs import build_graphs, read_graph, stated_matches
        from recommender.alignment.labels import Labels
        from recommender.alignment.task import Task
        from recommender.settings import Limits

        stated, limits = [read_graph(left, left_names), read_graph(right, right_names)], Limits()
        graphs = build_graphs(stated, limits.graph_triples, limits.graph_nodes)
        if not names:
            graphs = graphs[0].structure_only(), graphs[1].structure_only()
        task = Task(graphs, aligner, remove_exclusives)
        labels = Labels(*(_read_labels(path, task, accept_inferred).rows for path in label_files))
        if seed_labels:
            labels |= stated_matches(stated, graphs).among(labels.unlabelled(graphs))
        labels.check(graphs)
        function(task, labels, **options)

    for option in reversed(_GRAPH_OPTIONS):
        run = option(run)
    return run


def _read_labels(path: Path, task: Task, accept_inferred: bool) -> Labels:
    from recommender.alignment.formats.labels import read_labels

    labels, skipped = read_labels(path, task.graphs, accept_inferred)
    for reason, count in skipped.items():
        click.echo(f"{path.name}: left out {count:,} ({reason})", err=True)
    return labels


@contextmanager
def _progress() -> Iterator[Progress]:
    from tqdm import tqdm

    with tqdm(bar_format="{desc} [{elapsed}]", leave=False, disable=None) as bar:
        yield bar.set_description_str


@click.group("align")
def command() -> None:
    """Align two knowledge graphs in files, with no server.

    LEFT and RIGHT are RDF or OBO files, or tables of head, relation and tail.
    """


@command.command()
@_with_task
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
    default=0.5,
    show_default=True,
    help="The least confidence of an inferred link.",
)
def infer(
    task: Task, labels: Labels, output: Path | None, kind: FormatName | None, threshold: float
) -> None:
    """Write the known and the inferred links."""
    from recommender.alignment.formats.export import list_links, write_links

    with _progress() as progress:
        inferred = task.fit(labels, progress).inferred(threshold)
    kind = kind or _SUFFIXES.get(output.suffix.lower() if output else "", "csv")
    links = list_links(task.graphs, labels, inferred)
    text = "".join(write_links(links, kind, output.stem if output else "links")).encode()
    with click.open_file(str(output or "-"), "wb") as file:
        file.write(text)
    click.echo(
        f"Known matches: {len(labels.matches):,}. Inferred: {len(inferred.scores):,}.", err=True
    )
    if not len(labels.matches) and not len(inferred.scores):
        click.echo("Label the nodes that `align rank` lists, and pass them as --labels.", err=True)


@command.command()
@_with_task
@click.option("--strategy", "-s", type=_STRATEGY, default="auto", show_default=True)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@offline.json_option
def rank(
    task: Task,
    labels: Labels,
    strategy: StrategyName,
    limit: int,
    seed: int,
    json_path: Path | None,
) -> None:
    """List the nodes to label next, and why."""
    from recommender.alignment.graphs import SIDES
    from recommender.evaluation.tables import table

    with _progress() as progress:
        ranked = task.rank(labels, strategy, limit, seed, progress=progress)
    graphs = dict(zip(SIDES, task.graphs, strict=True))
    rows = [
        (side, node, graphs[side].names[graphs[side].positions[node]], score, reason)
        for side, node, score, reason in ranked
    ]
    header = "side", "node", "name", "score", "reason"
    nodes = [dict(zip(header, row, strict=True)) for row in rows]
    offline.show(table(header, rows), {"nodes": nodes}, json_path)


@command.command()
@_with_task
@click.option("--gold", type=_FILE, required=True, help="The links that the oracle knows.")
@click.option(
    "--test",
    type=_FILE,
    multiple=True,
    help="Links to score on. May be repeated.  [default: 70% of the gold links]",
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
    task: Task,
    labels: Labels,
    gold: Path,
    test: tuple[Path, ...],
    strategies: tuple[StrategyName, ...],
    queries: int,
    batch: int | None,
    seed: int,
    plot: Path,
    json_path: Path | None,
) -> None:
    """Let an oracle answer each strategy, and plot Hits@1 against queries."""
    from recommender.alignment.labels import Labels
    from recommender.evaluation.alignment import Oracle, simulate_labelling
    from recommender.evaluation.alignment_plot import describe_curves, draw_curves

    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("it must end in .png, .svg or .pdf.", param_hint="--plot")
    held_out = Labels(*(_read_labels(path, task, True).rows for path in test)) if test else None
    oracle = Oracle(task.graphs, _read_labels(gold, task, True), held_out, labels, seed)
    with _progress() as progress:
        curves = {
            name: simulate_labelling(task.afresh(), oracle, name, queries, batch, seed, progress)
            for name in strategies
        }
    offline.show(describe_curves(curves), curves, json_path)
    draw_curves(curves, plot)
    click.echo(f"The curves are in {plot}.", err=True)
