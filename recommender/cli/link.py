"""`linkwright link`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recommender.cli import offline

if TYPE_CHECKING:
    from recommender.api import Corpus, Linkwright
    from recommender.corpora.sources import Source
    from recommender.inception.schema import Schema
    from recommender.settings import Settings

_FORMS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv"}


@click.command("link")
@click.argument(
    "texts", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    help="A .jsonl or .csv file, or a folder for XMI.  [default: standard output]",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["xmi", "jsonl", "csv"], case_sensitive=False),
    help="Where the name of the output does not tell.",
)
@click.option("--force", is_flag=True, help="Replace the output of an earlier run.")
@click.option(
    "--train",
    multiple=True,
    type=offline.EXISTING,
    help="First learn from a project export, XMI or NIF. May be repeated.",
)
@click.option("--project", type=int, help="Use what the service has learnt in this project.")
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    help="Leave out links that are less likely.  [default: 0.8 for XMI, otherwise 0]",
)
@click.option(
    "--candidates", type=click.IntRange(1, 100), help="For each mention.  [default: 5; XMI has 1]"
)
@offline.with_annotation_options
def command(
    settings: Settings,
    texts: tuple[Path, ...],
    output: Path | None,
    form: str | None,
    force: bool,
    train: tuple[Path, ...],
    project: int | None,
    min_score: float | None,
    candidates: int | None,
    layer: str | None,
    feature: str | None,
    user: str | None,
    recommender: str | None,
) -> None:
    """Find and link the mentions in many documents at once.

    TEXTS are text files in UTF-8, XMI files, folders of .txt and .xmi files, or '-'.

    \b
      linkwright link letters/ --kb people.ttl -o links.csv
      linkwright link letters/ --kb people.ttl --train project.zip -o annotated/
    """
    from recommender.corpora.outputs import check_targets
    from recommender.corpora.sources import find_sources
    from recommender.linking.method import BEST_ONLY

    if train and project is not None:
        raise click.UsageError("Give either --train or --project.")
    output = None if output == Path("-") else output
    form = form or _form_of(output)
    sources = find_sources(texts, output)
    check_targets(form, output, sources, force)

    linkwright = offline.open_linkwright(settings, recommender)
    stored = not train and (project is not None or user is not None)
    if not (linkwright.kb_names or train or stored):
        raise click.UsageError("Name a knowledge base with --kb, or annotations with --train.")
    corpus = linkwright.read(*train, layer=layer, feature=feature, user=user) if train else None
    offline.prepare(linkwright)
    if stored:
        linkwright.load(project, user, layer, feature)
    schema = _schema(sources, corpus or linkwright.taught, layer, feature)
    if corpus:
        for note in linkwright.warnings(corpus):
            click.echo(f"Note: {note}", err=True)
        click.echo(f"Learning from {len(corpus.documents):,} documents...", err=True)
        linkwright.train(corpus)

    if min_score is None:
        # XMI carries no scores, and what it holds counts as annotated.
        min_score = linkwright.offer.min_score or (BEST_ONLY.min_score if form == "xmi" else 0)
    _run(linkwright, sources, schema, form, output, candidates, min_score)


def _form_of(output: Path | None) -> str:
    if output is None:
        return "jsonl"
    if output.is_dir() or not output.suffix:
        return "xmi"
    if output.suffix.lower() not in _FORMS:
        raise click.UsageError(
            f"{output} is no .jsonl or .csv file, and no folder for XMI. Rename it or add --format."
        )
    return _FORMS[output.suffix.lower()]


def _schema(
    sources: Sequence[Source], taught: Corpus, layer: str | None, feature: str | None
) -> Schema:
    """The links go where those that were learnt from stand."""
    from recommender.inception.xmi import find_schema

    xmi = [source.path for source in sources if source.is_xmi]
    schema = find_schema(xmi, taught.layer or layer, taught.feature or feature)
    return replace(schema, multi_valued=True) if taught.rules.multi_valued else schema


def _run(
    linkwright: Linkwright,
    sources: Sequence[Source],
    schema: Schema,
    form: str,
    output: Path | None,
    candidates: int | None,
    min_score: float,
) -> None:
    from tqdm import tqdm

    from recommender.corpora.outputs import open_output
    from recommender.errors import InvalidInput, TooLarge

    done = links = bare = 0
    quiet = True if output is None and sys.stdout.isatty() else None
    with open_output(form, output, schema) as write:
        for source in tqdm(sources, "Linking", unit=" documents", leave=False, disable=quiet):
            try:
                document = source.read(schema, linkwright.settings.limits)
                mentions = linkwright.link(document, candidates, min_score)
            except (InvalidInput, TooLarge, OSError) as error:
                tqdm.write(f"Skipped {source.path}: {error}", sys.stderr)
                continue
            write(source, document, mentions)
            done += 1
            links += sum(bool(mention.candidates) for mention in mentions)
            bare += sum(not mention.candidates for mention in mentions)
        if not done:
            raise click.ClickException("No document could be read.")
    left_out = f". Links scored under {min_score:g} were left out (--min-score)"
    rest = left_out if min_score else f", mentions without a link {bare:,}"
    click.echo(f"Documents {done:,}, links {links:,}{rest}.", err=True)
    if done < len(sources):
        raise click.ClickException(f"Skipped {len(sources) - done:,} of {len(sources):,} files.")
