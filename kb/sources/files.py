"""Reads a knowledge base from a file."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from kb.errors import KnowledgeBaseError
from kb.schema import Schema, Statement
from kb.settings import KnowledgeBaseSettings
from kb.sources.rdf import FORMATS, read_rdf


def read_file(settings: KnowledgeBaseSettings, schema: Schema) -> Iterator[Statement]:
    path = Path(settings.source)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    suffix = {".owl": ".rdf", ".xml": ".rdf", ".json": ".jsonld"}.get(suffix, suffix)
    if suffix not in FORMATS:
        raise KnowledgeBaseError(f"{path} is of no known format")
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as stream:
            yield from read_rdf(stream, FORMATS[suffix], settings.base_iri, settings.graphs)
    except (OSError, SyntaxError, EOFError) as error:
        raise KnowledgeBaseError(f"{path} cannot be read: {error}") from error
