"""`linkwright doctor`."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING

import click

from recommender.cli.options import with_server_settings

if TYPE_CHECKING:
    from recommender.settings import Settings

_COLOURS = {"ok": "green", "warning": "yellow", "FAILED": "red"}


@click.command("doctor")
@with_server_settings
def command(settings: Settings) -> None:
    """Check the set-up, and print what to enter in INCEpTION.

    Give it the same settings as `serve`. The URLs it prints include the tokens.
    """
    from recommender.services.folders import open_database
    from recommender.services.linking.instructions import instructions
    from recommender.services.operations.access import Tokens
    from recommender.services.operations.checks import examine

    failed = set()
    for level, subject, detail in examine(settings):
        click.echo(f"{click.style(f'{level:8}', fg=_COLOURS[level])}{subject}: {detail}")
        if level == "FAILED":
            failed.add(subject)
    if not failed & {"Data folder", "Database"}:
        with closing(open_database(settings)) as database:
            click.echo(f"\n{instructions(settings, Tokens(settings, database), reveal=True)}")
    if failed:
        raise click.exceptions.Exit(1)
