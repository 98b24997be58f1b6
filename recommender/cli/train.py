"""`linkwright train`."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recommender.cli.options import with_settings

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("train")
@click.argument("export", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--recommender", "name", help="The recommender that learns.  [default: the first]")
@click.option("--project", type=int, help="The project's id, if the export does not tell it.")
@click.option("--layer", help="Needed where the project has several that could be meant.")
@click.option("--feature", help="Needed where the layer has several that could be meant.")
@with_settings
def command(
    settings: Settings,
    export: Path,
    name: str | None,
    project: int | None,
    layer: str | None,
    feature: str | None,
) -> None:
    """Learn from an INCEpTION project export (zip), its rejections included.

    Give it the same settings as `serve`, which may be running and will use the result at once.
    """
    from tqdm import tqdm

    from recommender.cli.progress import prepare_knowledge_bases
    from recommender.services.linking.exports import train_from_export
    from recommender.services.linking.training import wait_for_refits
    from recommender.services.service import Service
    from recommender.services.worker.loop import Worker

    with closing(Service(settings)) as service:
        recommender = service.recommender(name or next(iter(settings.recommenders)))
        prepare_knowledge_bases(settings)
        progress = partial(tqdm, desc="Reading", unit=" documents", leave=False, disable=None)
        imported, keys = train_from_export(
            service, recommender, export, project, layer, feature, progress
        )
        first = imported[0]
        click.echo(f"'{recommender.name}', project {first.project}, {first.layer}, {first.feature}")
        for one in imported:
            click.echo(
                f"  {one.user}: documents {one.documents}, annotations {one.annotations},"
                f" rejections {one.rejections}"
                + " (the service has newer annotations, which stay)"
                * one.kept_newer
            )
        click.echo("Fitting...", err=True)
        with Worker(service):
            wait_for_refits(service, recommender, keys)
    click.echo(f"Models fitted: {len(keys)}.")
