"""The linkwright command."""

import importlib
from typing import Any

import click

from kb.errors import LinkwrightError

_COMMANDS = [
    "demo",
    "serve",
    "index",
    "doctor",
    "train",
    "link",
    "evaluate",
    "simulate",
    "audit",
    "missing",
    "align",
    "worker",
    "backup",
    "restore",
]
"""Each is the `command` of the module of that name, which imports the rest only when it runs."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return importlib.import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LinkwrightError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="linkwright", prog_name="linkwright")
def main() -> None:
    """Link mentions to your own knowledge base, in INCEpTION or in files, and align sources."""
