"""`linkwright demo`."""

from pathlib import Path

import click


@click.command("demo")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="The port to listen on.  [default: 5000, or a free one if that is taken]",
)
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep what you do in this folder.  [default: forget it on exit]",
)
@click.option(
    "--embeddings",
    metavar="MODEL",
    default="off",
    help="A sentence-transformers model, or 'on' for the usual one.  [default: off]",
)
def command(port: int | None, data_dir: Path | None, embeddings: str) -> None:
    """Serve a bundled example on this machine, and print what to try.

    It needs no network, and ignores LINKWRIGHT_* variables.
    """
    from recommender.demo.launch import run_demo

    run_demo(port, data_dir, embeddings)
