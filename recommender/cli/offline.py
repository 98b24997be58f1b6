"""What the commands that read documents have in common."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from recommender.cli.options import OutputFile, with_settings

if TYPE_CHECKING:
    from recommender.api import Linkwright
    from recommender.settings import Settings

_T = TypeVar("_T")

EXISTING = click.Path(exists=True, path_type=Path)

_OPTIONS = [
    click.option("--layer", help="The annotations' layer, where several could be meant."),
    click.option("--feature", help="The feature with the links, where several could be meant."),
    click.option("--user", help="One annotator, in place of the curated or pooled documents."),
    click.option("--recommender", help="The configured recommender to use.  [default: the first]"),
]


def with_annotation_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `layer`, `feature`, `user` and `recommender`, and the common settings."""
    command = with_settings(command)
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def open_linkwright(settings: Settings, recommender: str | None) -> Linkwright:
    from recommender.api import Linkwright

    return Linkwright(settings=settings, recommender=recommender, progress=sys.stderr.isatty())


def prepare(linkwright: Linkwright) -> None:
    """Does with progress what the first use of the knowledge base would do in silence."""
    from recommender.cli.progress import encode_names, show_size

    linkwright.index()
    for name in linkwright.kb_names:
        show_size(linkwright.catalog, name)
    if linkwright.embeddings and linkwright.embeddings.load():
        encode_names(linkwright.embeddings, linkwright.catalog.open(linkwright.kb_names))


def progress(items: Sequence[_T], step: str, quiet: bool = False) -> Iterable[_T]:
    from tqdm import tqdm

    return tqdm(items, step, unit=" documents", leave=False, disable=quiet or None)


def say(line: str) -> None:
    """On standard error, above any progress bar. A document's text must not steer the terminal."""
    from tqdm import tqdm

    tqdm.write("".join(c if c.isprintable() else " " for c in line), sys.stderr)


def note(*notes: str) -> None:
    for text in notes:
        say(f"Note: {text}")


def writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Finds a mistyped folder now, and not when the long work is done."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"the folder {path.parent} does not exist.")
    return path


json_option = click.option(
    "--json",
    "json_path",
    type=OutputFile(allow_dash=True),
    callback=writable,
    help="Also write everything to this JSON file. With '-', print only the JSON.",
)


def _report_name(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path != Path("-") and path.suffix.lower() not in ("", ".csv", ".html", ".htm"):
        raise click.BadParameter("it must end in .csv or .html.")
    return None if path == Path("-") else path


report_option = click.option(
    "--output",
    "-o",
    type=OutputFile(allow_dash=True),
    callback=_report_name,
    help="A .csv file, or an .html page to read.  [default: CSV on standard output]",
)


def write_report(output: Path | None, report: bytes) -> None:
    from recommender.corpora.outputs import write_whole

    if output:
        write_whole(output, report)
    else:
        click.echo(report.removeprefix(codecs.BOM_UTF8), nl=False)


def check_json(path: Path | None, inputs: Sequence[Path], force: bool) -> None:
    from recommender.overwriting import check_outputs, starts_with

    ours = starts_with(r'\{\s*("protocol": .*"results": |"[\w-]+": \{\s*"overall": )')
    check_outputs([path], inputs, ours, force)


def show(text: str, result: object, json_path: Path | None) -> None:
    import msgspec

    from recommender.corpora.outputs import write_whole

    encoded = msgspec.json.format(msgspec.json.encode(result, enc_hook=float)) + b"\n"
    if json_path == Path("-"):
        click.echo(encoded, nl=False)
        return
    click.echo(text)
    if json_path:
        write_whole(json_path, encoded)
