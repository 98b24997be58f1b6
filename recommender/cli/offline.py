"""What `link`, `evaluate` and `simulate` have in common."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from recommender.cli.options import with_settings

if TYPE_CHECKING:
    from recommender.api import Linkwright
    from recommender.settings import Settings

EXISTING = click.Path(exists=True, path_type=Path)

_OPTIONS = [
    click.option("--layer", help="The annotations' layer, where several could be meant."),
    click.option("--feature", help="The feature that holds the links, likewise."),
    click.option("--user", help="One annotator, in place of the curated or pooled documents."),
    click.option("--recommender", help="Whose settings apply.  [default: the first]"),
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
    from recommender.cli.progress import build_indexes, encode_names

    build_indexes(linkwright.catalog, linkwright.kb_names)
    if linkwright.embeddings and linkwright.embeddings.load():
        encode_names(linkwright.embeddings, linkwright.catalog.open(linkwright.kb_names))


def writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Finds a mistyped folder now, and not when the long work is done."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"the folder {path.parent} does not exist.")
    return path


json_option = click.option(
    "--json",
    "json_path",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
    callback=writable,
    help="Also write everything to this JSON file. With '-', print only the JSON.",
)


def show(text: str, result: object, json_path: Path | None) -> None:
    import msgspec

    encoded = msgspec.json.format(msgspec.json.encode(result, enc_hook=float)) + b"\n"
    if json_path == Path("-"):
        click.echo(encoded, nl=False)
        return
    click.echo(text)
    if json_path:
        json_path.write_bytes(encoded)
