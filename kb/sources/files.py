"""Reads a knowledge base from a file of any known format."""

import codecs
import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile

from pyoxigraph import RdfFormat

from kb.archives import GZIP_START, ArchiveError, read_unpacked
from kb.builder import EntityBuilder, Statements
from kb.errors import KnowledgeBaseError
from kb.schema import NameSources, Schema, Statement
from kb.settings import KnowledgeBaseSettings
from kb.sources import tei
from kb.sources.json_files import read_json
from kb.sources.obo import read_obo
from kb.sources.project import open_project_export
from kb.sources.rdf import read_rdf
from kb.sources.rdfxml import copy_checked
from kb.sources.tables import read_table_file
from kb.tabular import SEPARATED, WORKBOOKS, Report, decode

_SYNTAXES = {
    ".ttl": RdfFormat.TURTLE,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
    ".n3": RdfFormat.N3,
}
_JSON = (".jsonld", ".json")
_XML_OR_TURTLE = (".rdf", ".rdfs", ".owl", ".xml")
_KNOWN = (*_SYNTAXES, *_JSON, *_XML_OR_TURTLE, ".obo", *SEPARATED, *WORKBOOKS, ".zip")
_TURTLE_START = re.compile(rb"\s*(#|@|prefix\s|base\s|<(https?|urn):)", re.IGNORECASE)
_UNREADABLE = (OSError, SyntaxError, ValueError, EOFError, KeyError, MemoryError)
_DAMAGED = (ArchiveError, BadZipFile, zlib.error)
_STATEMENTS_PER_REPORT = 500_000


def read_file(
    settings: KnowledgeBaseSettings, progress: Callable[[str], None], records: bool = False
) -> EntityBuilder:
    """As `records`, a table needs neither ids nor names, and its rows' numbers serve as ids."""
    path = Path(settings.source)
    with _explained(path):
        if _suffix(path) == ".zip":
            export = open_project_export(path, settings.part)
            collected = Statements(export.schema(settings))
            stream = export.statements()
        else:
            collected = Statements(Schema(settings))
            stream = _statements(
                settings, collected.warn, collected.name_cells if records else None
            )
        for round_number, first in enumerate(stream):
            if round_number:
                progress(f"read {round_number * _STATEMENTS_PER_REPORT:,} statements")
            collected.add([first])
            collected.add(islice(stream, _STATEMENTS_PER_REPORT - 1))
        return EntityBuilder(collected)


def source_files(settings: KnowledgeBaseSettings) -> list[Path]:
    """The files that are read: several only for a TEI register."""
    return tei.register_files(map(Path, (settings.source, *settings.further_sources)))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE + _DAMAGED as error:
        reason = getattr(error, "strerror", None) or getattr(error, "msg", None) or error
        raise KnowledgeBaseError(f"{path} cannot be read: {reason}") from error


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _statements(
    settings: KnowledgeBaseSettings, report: Report, name_cells: NameSources | None
) -> Iterator[Statement]:
    path = Path(settings.source)
    suffix = _suffix(path)
    if tei.is_register(path):
        paths = [path, *map(Path, settings.further_sources)]
        return tei.read_registers(paths, settings.base_iri, report)
    if settings.further_sources:
        raise ValueError("it is no TEI register, and only those can have further_sources")
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError("of spreadsheets only xlsx is read; save it as that")
    if suffix not in _KNOWN:
        raise ValueError(f"its name must end in one of {' '.join(_KNOWN)}, with or without .gz")
    if suffix in SEPARATED + WORKBOOKS:
        return read_table_file(path, settings, report, name_cells)
    if suffix == ".obo":
        return read_obo(io.StringIO(decode(read_unpacked(path)), newline=None))
    if suffix in _JSON:
        return read_json(decode(read_unpacked(path)).encode(), settings)
    return _rdf(path, settings)


def _rdf(path: Path, settings: KnowledgeBaseSettings) -> Iterator[Statement]:
    with path.open("rb") as file:
        # Browsers unpack some downloads and keep the name.
        stream = cast(IO[bytes], gzip.open(file) if file.peek(2)[:2] == GZIP_START else file)  # noqa: SIM115
        start = stream.read(1024)
        stream.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
        syntax = _SYNTAXES.get(_suffix(path))
        if syntax or _TURTLE_START.match(start.removeprefix(codecs.BOM_UTF8)):
            if b"\0" in start[:4]:
                raise ValueError("it is not in UTF-8; save it again as such")
            syntax = syntax or RdfFormat.TURTLE
            yield from read_rdf(stream, syntax, settings.base_iri, settings.graphs)
        else:
            with tempfile.TemporaryFile() as checked:
                copy_checked(stream, checked)
                checked.seek(0)
                yield from read_rdf(checked, RdfFormat.RDF_XML, settings.base_iri, settings.graphs)
