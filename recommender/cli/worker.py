"""`linkwright worker`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from recommender.cli.options import with_settings

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("worker")
@with_settings
def command(settings: Settings) -> None:
    """Refit models for servers that run with worker = false.

    Give it the same settings as the servers. Any number of workers may share a database.
    """
    from recommender.services.worker.process import run_worker

    run_worker(settings)
