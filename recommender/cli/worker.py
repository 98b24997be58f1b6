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
    from recommender.services.runtime import keep_small

    keep_small()
    from recommender.services.operations.agreement import join_database
    from recommender.services.worker.process import run_worker

    with join_database(settings):
        run_worker(settings)
