"""`linkwright link`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kb.wording import counted
from recommender.cli import offline
from recommender.cli.options import force_option, names_a_folder

if TYPE_CHECKING:
    from recommender.api import Corpus, Document, Linkwright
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
    "target",
    type=click.Path(),
    help="A .jsonl or .csv file, or a folder for XMI and TEI.  [default: standard output]",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["xmi", "tei", "jsonl", "csv"], case_sensitive=False),
    help="The output's format, if its name does not tell.",
)
@force_option
@click.option(
    "--train",
    multiple=True,
    type=offline.EXISTING,
    help="First learn from a project export, XMI, NIF or TEI. May be repeated.",
)
@click.option("--project", type=int, help="Use what the service has learnt in this project.")
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    help="Leave out links that are less likely.  [default: 0.8 for XMI and TEI, otherwise 0]",
)
@click.option(
    "--candidates",
    type=click.IntRange(1, 100),
    help="For each mention.  [default: 5; XMI and TEI have 1]",
)
@offline.with_annotation_options
def command(
    settings: Settings,
    texts: tuple[Path, ...],
    target: str | None,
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

    TEXTS are text files in UTF-8, XMI files, TEI files, folders of these, or '-'.

    \b
      linkwright link letters/ --kb people.ttl -o links.csv
      linkwright link letters/ --kb people.ttl --train project.zip -o annotated/
      linkwright link letters/ --kb indices/ --train done/ -o out/
    """
    from recommender.corpora.outputs import FOLDER_FORMS, check_targets
    from recommender.corpora.sources import TEXTS, find_sources
    from recommender.linking.method import BEST_ONLY

    if train and project is not None:
        raise click.UsageError("Give either --train or --project.")
    output = None if target is None or target == "-" else Path(target)
    is_folder = names_a_folder(target or "")
    if is_folder and form and form not in FOLDER_FORMS:
        raise click.UsageError(f"{target} is a folder. For --format {form}, name a file.")
    sources = find_sources(texts, TEXTS, offline.note, output)
    form = form or _form_of(output, is_folder, sources)
    check_targets(form, output, sources, [*train, *settings.input_files], force)

    linkwright = offline.open_linkwright(settings, recommender)
    stored = not train and (project is not None or user is not None)
    if not (linkwright.kb_names or train or stored):
        raise click.UsageError("Name a knowledge base with --kb, or annotations with --train.")
    corpus = linkwright.read(*train, layer=layer, feature=feature, user=user) if train else None
    offline.prepare(linkwright)
    if stored:
        linkwright.load(project, user, layer, feature)
    schema = _schema(sources, corpus or linkwright.taught, layer, feature)
    if corpus or linkwright.kb_names:
        offline.note(*linkwright.warnings(corpus or linkwright.taught))
    if corpus:
        click.echo(f"Learning from {counted(len(corpus.documents), 'document')}...", err=True)
        linkwright.train(corpus)

    if min_score is None:
        # What these files hold counts as annotated.
        min_score = linkwright.offer.min_score or (
            BEST_ONLY.min_score if form in FOLDER_FORMS else 0
        )
    _run(linkwright, sources, schema, form, output, candidates, min_score)


def _form_of(output: Path | None, is_folder: bool, sources: Sequence[Source]) -> str:
    if output is None:
        return "jsonl"
    if is_folder or output.is_dir() or not output.suffix:
        return "tei" if any(source.is_tei for source in sources) else "xmi"
    if output.suffix.lower() not in _FORMS:
        raise click.UsageError(
            f"{output} does not tell the format. End it in .jsonl or .csv, or in / for a folder,"
            " or add --format."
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
    from kb.tei import TeiError
    from recommender.corpora.outputs import FOLDER_FORMS, open_output, target_of, write_whole
    from recommender.errors import InvalidInput, TooLarge

    if any(source.is_tei for source in sources):
        _survey(linkwright, [source for source in sources if source.is_tei])
    counts: Counter[str] = Counter()
    plain_id = None
    quiet = output is None and sys.stdout.isatty()
    with open_output(form, output, schema) as write:
        for source in offline.progress(sources, "Linking", quiet):
            as_tei = form == "tei" and source.is_tei
            try:
                if as_tei:
                    data, mentions, left_out = linkwright.link_tei(source.path, min_score)
                else:
                    document = _read(linkwright, source, schema)
                    mentions = linkwright.link(document, candidates, min_score)
            except (InvalidInput, TeiError, TooLarge, OSError) as error:
                named = str(source.path) in str(error)
                offline.say(f"Skipped: {error}" if named else f"Skipped {source.path}: {error}")
                continue
            ids = [mention.candidates[0].id for mention in mentions if mention.candidates]
            if as_tei and output:
                write_whole(target_of(source, form, output), data)
                offline.note(*left_out)
                counts.update(unwritten=len(left_out))
            else:
                write(source, document, mentions)
                plain_id = next((id_ for id_ in ids if ":" not in id_), plain_id)
            counts.update(done=1, links=len(ids), bare=len(mentions) - len(ids))
        if not counts["done"]:
            raise click.ClickException("No document could be read.")
    if plain_id and form in FOLDER_FORMS and linkwright.kb_names:
        offline.note(
            f"INCEpTION cannot resolve an id such as {plain_id!r} in a knowledge base feature."
            " Set the knowledge base's base_iri."
        )
    offline.say(_summary(counts, min_score))
    if skipped := len(sources) - counts["done"]:
        raise click.ClickException(f"Skipped {skipped:,} of {len(sources):,} files.")


def _survey(linkwright: Linkwright, sources: Sequence[Source]) -> None:
    """Reads all TEI before any is written, since each file's links show the edition's habits."""
    from kb.tei import TeiError
    from recommender.corpora.corpus import describe_dead_pointers

    origins = []
    for source in offline.progress(sources, "Reading"):
        with suppress(TeiError, OSError):  # it is named when its turn comes
            origins.append(linkwright.edition().read(*source)[1])
    offline.note(*(note for origin in origins for note in origin.left_out))
    offline.note(*describe_dead_pointers(origins))


def _read(linkwright: Linkwright, source: Source, schema: Schema) -> Document:
    from recommender.corpora.sources import read_plain_text
    from recommender.inception.xmi import read_xmi

    if source.is_xmi:
        return replace(read_xmi(source.path, schema), name=source.name)
    if source.is_tei:
        return linkwright.edition().read(*source)[0]
    return read_plain_text(source, linkwright.settings.limits.document_characters)


def _summary(counts: Counter[str], min_score: float) -> str:
    said = f"Documents {counts['done']:,}, links {counts['links']:,}"
    if counts["unwritten"]:
        said += f", links that did not fit the markup {counts['unwritten']:,}"
    if min_score:
        return f"{said}. Links scored under {min_score:g} were left out (--min-score)."
    return f"{said}, mentions without a link {counts['bare']:,}."
