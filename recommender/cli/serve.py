"""`linkwright serve`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from recommender.cli.options import with_server_settings

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("serve")
@with_server_settings
def command(settings: Settings) -> None:
    """Serve the recommenders, and print the URLs to enter in INCEpTION."""
    from recommender.web.server import serve

    serve(settings)
