"""Reads annotated documents from project exports, XMI files, NIF and TEI."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from kb.archives import open_zip
from kb.export_layout import export_files
from kb.tei import files_in
from recommender.corpora.corpus import Corpus
from recommender.corpora.nif import read_nif
from recommender.corpora.pooling import pool
from recommender.corpora.sources import ANNOTATED, NIF, Source, find_sources, read_plain_text
from recommender.corpora.tei.edition import Edition
from recommender.documents import Document, Layer
from recommender.errors import InvalidInput
from recommender.inception.export import CURATION_USER, Export, read_export
from recommender.inception.xmi import find_schema, read_xmi

_FORMATS = "a project export (.zip), XMI (.xmi), NIF (.ttl, .nt, .nif) or TEI (.xml)"


def read_corpus(
    paths: Sequence[Path],
    edition: Callable[[], Edition],
    layer: str | None = None,
    feature: str | None = None,
    user: str | None = None,
    concepts: bool = True,
    text_characters: int = 0,
    progress: bool = False,
) -> Corpus:
    """`concepts` says whether links or plain tags are wanted, where a project has both.

    With `text_characters`, plain texts of up to that length are read too, and no link is needed.
    """
    bar = partial(tqdm, desc="Reading", unit=" documents", leave=False, disable=not progress)
    suffixes = (*ANNOTATED, ".txt") if text_characters else ANNOTATED
    left_out: list[str] = []
    documents: list[Document] = []
    origins, parts, xmi, nif = {}, [], [], []
    with TemporaryDirectory() as scratch:
        for number, source in enumerate(bar(find_sources(paths, suffixes, left_out.append))):
            if source.is_tei:
                document, origin = edition().read(*source)
                documents.append(document)
                origins[document] = origin
                left_out += origin.left_out
            elif source.is_xmi:
                xmi.append(source)
            elif source.suffix in NIF:
                nif.append(source.path)
            elif source.suffix != ".zip":
                if not text_characters:
                    raise InvalidInput(f"{source.path} is not {_FORMATS}.")
                documents.append(read_plain_text(source, text_characters))
            elif unpacked := _unpack_xmi(source.path, Path(scratch, str(number))):
                xmi += [Source(file, f"{source.name}/{file.name}") for file in unpacked]
            else:
                export = read_export(source.path, layer, feature, concepts, bar)
                parts.append(_from_export(export, user))
                layer, feature = export.layer, export.feature
        if xmi:
            schema = find_schema([source.path for source in xmi], layer, feature)
            layer, feature = schema.layer, schema.feature
            read = [replace(read_xmi(path, schema), name=name) for path, name in bar(xmi)]
            parts.append(Corpus(read, Layer(multi_valued=schema.multi_valued)))
    documents += read_nif(*nif, report=left_out.append)
    documents += [document for part in parts for document in part.documents]

    dead = any(origin.dead for origin in origins.values())
    if not (text_characters or dead or any(a.labels for d in documents for a in d.annotations)):
        sources = ", ".join(map(str, paths[:3])) + (" and the others" if paths[3:] else "")
        where = "@ref, @key, @sameAs or @corresp" if origins else "itsrdf:taIdentRef"
        where = f"the feature {feature} of {layer}" if layer else where
        raise InvalidInput(
            " ".join([f"Nothing in {sources} has a value for {where}.", *left_out[:1]])
        )
    rules = parts[0].rules if parts else Layer()
    unfinished = frozenset(document for part in parts for document in part.unfinished)
    return Corpus(documents, rules, layer, feature, unfinished, origins, left_out)


def _unpack_xmi(path: Path, folder: Path) -> list[Path]:
    """INCEpTION exports a single document as a zip of its XMI. Empty for a project export."""
    with open_zip(path) as archive:
        if export_files(archive):
            return []
        members = archive.namelist()
        try:
            archive.extractall(folder, [m for m in members if m.lower().endswith((".xmi", ".xml"))])
        except Exception as error:  # zipfile passes on whatever its decompressors raise
            raise InvalidInput(f"{path} cannot be unpacked: {error}") from error
    return files_in(folder, [".xmi"])


def _from_export(export: Export, user: str | None) -> Corpus:
    """One version of each document: the curated one, or else that of its annotators together.

    A finished version is preferred to any that is not.
    """
    if user is not None and user not in export.users:
        raise InvalidInput(f"The export has no user '{user}'. It has: {', '.join(export.users)}.")
    versions: dict[str, dict[tuple[bool, bool], list[Document]]] = defaultdict(dict)
    for author in export.users if user is None else [user]:
        for document in export.users[author]:
            if (state := export.states[author, document.name]) != "IGNORE":
                standing = state == "FINISHED", author == CURATION_USER
                versions[document.name].setdefault(standing, []).append(document)
    documents, unfinished = [], set()
    for name in sorted(versions):
        finished, _ = best = max(versions[name])
        documents.append(pool(versions[name][best]))
        if not finished:
            unfinished.add(documents[-1])
    return Corpus(documents, export.rules, export.layer, export.feature, frozenset(unfinished))
