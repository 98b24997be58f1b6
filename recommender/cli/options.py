"""The options from which commands get their settings."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

_Command = Callable[..., Any]

_COMMON = [
    click.option(
        "--kb",
        multiple=True,
        metavar="FILE|URL",
        help="A knowledge base: a file, a folder of TEI registers or a SPARQL endpoint."
        " May be repeated.",
    ),
    click.option(
        "--scope",
        multiple=True,
        metavar="IRI",
        help="Keep only what lies under this class or concept. May be repeated.",
    ),
    click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        help="A TOML file of settings, which flags and LINKWRIGHT_* variables override.",
    ),
    click.option(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        help="Where indexes, annotations and models are kept.  [default: linkwright-data]",
    ),
    click.option(
        "--embeddings",
        metavar="MODEL",
        help="A sentence-transformers model, by hub name or folder, or 'off'.",
    ),
    click.option("--no-embeddings", is_flag=True, help="Do without embeddings, to save memory."),
]
_SERVER = [
    click.option("--host", help="The address to listen on.  [default: 127.0.0.1]"),
    click.option("--port", type=int, help="The port to listen on.  [default: 5000]"),
]
force_option = click.option("--force", is_flag=True, help="Replace the output of an earlier run.")


def names_a_folder(typed: str) -> bool:
    """Ask before it becomes a `Path`, which drops the final slash."""
    return typed.endswith(("/", os.sep))


class OutputFile(click.Path):
    def __init__(self, allow_dash: bool = False) -> None:
        super().__init__(dir_okay=False, writable=True, allow_dash=allow_dash, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and names_a_folder(value):
            self.fail(f"{value} is a folder. Name a file.", param, ctx)
        return super().convert(value, param, ctx)


def with_settings(command: _Command) -> _Command:
    """Adds the common options, and passes the command `settings` in their place."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> Any:
        from recommender.settings import load_settings

        names = ("config", "kb", "scope", "data_dir", "embeddings", "host", "port")
        flags = {name: options.pop(name) for name in names if name in options}
        if options.pop("no_embeddings"):
            flags["embeddings"] = "off"
        return command(*arguments, settings=load_settings(**flags), **options)

    return _decorated(run, _COMMON)


def with_server_settings(command: _Command) -> _Command:
    return with_settings(_decorated(command, _SERVER))


def _decorated(command: _Command, options: list[Any]) -> _Command:
    for option in reversed(options):
        command = option(command)
    return command
