"""`linkwright backup`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from recommender.cli.options import OutputFile, with_settings

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("backup")
@click.argument("file", type=OutputFile())
@with_settings
def command(settings: Settings, file: Path) -> None:
    """Write all annotations, labels and models to FILE, also while serving.

    Indexes and vectors are left out, since they are rebuilt from the knowledge bases.
    """
    from recommender.services.operations.backups import back_up

    back_up(settings, file)
    click.echo(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB).")
