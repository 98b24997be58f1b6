"""`linkwright restore`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from recommender.cli.options import with_settings

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_settings
def command(settings: Settings, file: Path) -> None:
    """Replace everything stored with the backup in FILE, also while serving.

    What it replaces is first saved in the data folder. If the backup comes from an installation
    with another generated token, that token applies from the next start.
    """
    from recommender.services.operations.backups import restore

    earlier = restore(settings, file)
    click.echo(f"Restored {file}." + (f" The earlier state is in {earlier}." if earlier else ""))
