"""Reads a knowledge base from a file of any known format."""

import codecs
import csv
import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile

from pyoxigraph import RdfFormat

from kb.archives import ArchiveError, expansion_limit
from kb.builder import EntityBuilder
from kb.errors import KnowledgeBaseError
from kb.schema import BLANK, Schema, Statement
from kb.settings import KnowledgeBaseSettings
from kb.sources.obo import read_obo
from kb.sources.project import open_project_export
from kb.sources.rdf import read_rdf
from kb.sources.rdfxml import copy_checked
from kb.sources.tables import read_separated, read_workbook
from kb.statements import Statements

_SYNTAXES = {
    ".ttl": RdfFormat.TURTLE,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
    ".n3": RdfFormat.N3,
    ".jsonld": RdfFormat.JSON_LD,
    ".json": RdfFormat.JSON_LD,
}
_XML_OR_TURTLE = (".rdf", ".rdfs", ".owl", ".xml")
_TURTLE_START = re.compile(rb"\s*(#|@|prefix\s|base\s|<(https?|urn):)", re.IGNORECASE)
_SEPARATED = (".csv", ".tsv", ".tab", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm")
_KNOWN = (*_SYNTAXES, *_XML_OR_TURTLE, ".obo", *_SEPARATED, *_WORKBOOKS, ".zip")
# No remote context is ever fetched, but this one is common and amounts to little.
_SCHEMA_ORG = re.compile(rb'("@context"\s*:\s*\[?\s*)"https?://schema\.org/?"')
_SCHEMA_ORG_INLINE = rb'\1{"@vocab": "http://schema.org/", "id": "@id", "type": "@type"}'
_UNREADABLE = (OSError, SyntaxError, ValueError, EOFError, KeyError, MemoryError)
_DAMAGED = (ArchiveError, BadZipFile, csv.Error, zlib.error)
_STATEMENTS_PER_REPORT = 500_000


def read_file(settings: KnowledgeBaseSettings, progress: Callable[[str], None]) -> EntityBuilder:
    path = Path(settings.source)
    with _explained(path):
        export = open_project_export(path, settings.part) if _suffix(path) == ".zip" else None
        schema = Schema(settings, export.mapping if export else None)
        statements = export.statements() if export else _statements(path, settings)
        return EntityBuilder(_collect(statements, schema, progress))


def read_statements(path: Path) -> Iterator[Statement]:
    """Every statement of a file other than a project export, whether or not it names anything."""
    with _explained(path):
        for statement in _statements(path, KnowledgeBaseSettings(source=str(path))):
            if not statement[0].startswith(BLANK) and not statement[2].startswith(BLANK):
                yield statement


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise KnowledgeBaseError(
            f'{path} is not in UTF-8; save it again as such (in Excel: "CSV UTF-8", or xlsx)'
        ) from error
    except _UNREADABLE + _DAMAGED as error:
        reason = getattr(error, "strerror", None) or getattr(error, "msg", None) or error
        raise KnowledgeBaseError(f"{path} cannot be read: {reason}") from error


def _collect(
    statements: Iterable[Statement], schema: Schema, progress: Callable[[str], None]
) -> Statements:
    collected = Statements(schema)
    stream = iter(statements)
    for round_number, first in enumerate(stream):
        if round_number:
            progress(f"read {round_number * _STATEMENTS_PER_REPORT:,} statements")
        collected.add([first])
        collected.add(islice(stream, _STATEMENTS_PER_REPORT - 1))
    return collected


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _statements(path: Path, settings: KnowledgeBaseSettings) -> Iterator[Statement]:
    suffix = _suffix(path)
    if suffix not in _KNOWN:
        raise ValueError(f"its name must end in one of {' '.join(_KNOWN)}, with or without .gz")
    if suffix in _WORKBOOKS:
        yield from read_workbook(path, settings.part, settings.base_iri)
        return
    with path.open("rb") as file:
        # Browsers unpack some downloads and keep the name.
        stream = cast(IO[bytes], gzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file)  # noqa: SIM115
        start = stream.read(1024)
        stream.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
        syntax = _SYNTAXES.get(suffix, RdfFormat.TURTLE)
        if suffix == ".obo":
            yield from read_obo(io.TextIOWrapper(stream, "utf-8"))
        elif suffix in _SEPARATED:
            yield from read_separated(_whole(stream, path).decode(), settings.base_iri)
        elif syntax == RdfFormat.JSON_LD:
            inlined = io.BytesIO(_SCHEMA_ORG.sub(_SCHEMA_ORG_INLINE, _whole(stream, path)))
            yield from read_rdf(inlined, syntax, settings.base_iri, settings.graphs)
        elif suffix in _SYNTAXES or _TURTLE_START.match(start.removeprefix(codecs.BOM_UTF8)):
            yield from read_rdf(stream, syntax, settings.base_iri, settings.graphs)
        else:
            with tempfile.TemporaryFile() as checked:
                copy_checked(stream, checked)
                checked.seek(0)
                yield from read_rdf(checked, RdfFormat.RDF_XML, settings.base_iri, settings.graphs)


def _whole(stream: IO[bytes], path: Path) -> bytes:
    limit = expansion_limit(path.stat().st_size)
    content = io.BytesIO()
    while block := stream.read(1 << 24):
        content.write(block)
        if content.tell() > limit:
            raise ValueError(f"it unpacks to over {limit >> 20:,} MB, like a zip bomb")
    return content.getvalue()
