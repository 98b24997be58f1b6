"""`linkwright index`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from recommender.cli.options import with_settings

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("index")
@with_settings
def command(settings: Settings) -> None:
    """Build every knowledge base's index and vectors, then exit.

    `serve` does this by itself; doing it beforehand gives the best suggestions from the start.
    """
    from recommender.cli.progress import prepare_knowledge_bases

    if not settings.knowledge_bases:
        raise click.UsageError("Name a knowledge base with --kb or --config.")
    prepare_knowledge_bases(settings)
