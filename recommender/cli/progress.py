"""Indexing and encoding in the foreground, with progress on the terminal."""

import sys

import click
from tqdm import tqdm

from kb.catalog import Catalog
from kb.search import KnowledgeBase
from kb.wording import counted
from recommender.api import build_index
from recommender.linking.embeddings import Embeddings
from recommender.services.folders import open_catalog, open_embeddings
from recommender.settings import Settings


def prepare_knowledge_bases(settings: Settings) -> None:
    """Builds the indexes and vectors that the configured recommenders use."""
    catalog, embeddings = open_catalog(settings), open_embeddings(settings)
    for name in settings.knowledge_bases:
        build_index(catalog, name, sys.stderr.isatty())
        show_size(catalog, name)
    for names in dict.fromkeys(r.knowledge_bases for r in settings.recommenders.values()):
        if names and embeddings:
            encode_names(embeddings, catalog.open(names))


def show_size(catalog: Catalog, name: str) -> None:
    state = catalog.status(name)
    size = counted(state.entities, "entity", "entities")
    click.echo(f"{name}: {'searched live' if state.live else size}", err=True)


def encode_names(embeddings: Embeddings, kb: KnowledgeBase) -> None:
    if embeddings.covers(kb):
        return
    with tqdm(desc="Encoding names", total=kb.key_count(), unit=" names", disable=None) as bar:
        if bar.disable:  # It can take minutes, so a log gets one line in place of the bar.
            click.echo("Encoding names...", err=True)
        embeddings.encode_knowledge_base(kb, lambda done, _: bar.update(done - bar.n))
