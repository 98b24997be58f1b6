"""Indexing and encoding in the foreground, with progress on the terminal."""

from collections.abc import Sequence
from functools import partial

import click
from tqdm import tqdm

from kb.catalog import Catalog
from kb.search import KnowledgeBase
from recommender.linking.embeddings import Embeddings
from recommender.services.folders import open_catalog, open_embeddings
from recommender.settings import Settings


def prepare_knowledge_bases(settings: Settings) -> None:
    """Builds the indexes and vectors that the configured recommenders use."""
    catalog, embeddings = open_catalog(settings), open_embeddings(settings)
    build_indexes(catalog, list(settings.knowledge_bases))
    for names in dict.fromkeys(r.knowledge_bases for r in settings.recommenders.values()):
        if names and embeddings:
            encode_names(embeddings, catalog.open(names))


def build_indexes(catalog: Catalog, names: Sequence[str]) -> None:
    for name in names:
        with tqdm(bar_format="{desc} [{elapsed}]", leave=False, disable=None) as bar:
            catalog.build(name, partial(_describe, bar, name))
        state = catalog.status(name)
        size = "searched live" if state.live else f"{state.entities:,} entities"
        click.echo(f"{name}: {size}", err=True)


def encode_names(embeddings: Embeddings, kb: KnowledgeBase) -> None:
    if embeddings.covers(kb):
        return
    with tqdm(desc="Encoding names", total=kb.key_count(), unit=" names") as bar:
        embeddings.encode_knowledge_base(kb, lambda done, _: bar.update(done - bar.n))


def _describe(bar: tqdm, name: str, step: str) -> None:
    bar.set_description_str(f"{name}: {step}")
