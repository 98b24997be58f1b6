"""Reads annotated documents from project exports, XMI files and NIF."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from kb.archives import open_zip
from recommender.corpora.corpus import Corpus
from recommender.corpora.nif import read_nif
from recommender.corpora.pooling import pool
from recommender.documents import Document, Layer
from recommender.errors import InvalidInput
from recommender.inception.export import CURATION_USER, Export, read_export
from recommender.inception.xmi import find_schema, read_xmi

_NIF = (".ttl", ".nt", ".nif")
_FORMATS = "a project export (.zip), XMI files (.xmi), or NIF (.ttl, .nt, .nif)"


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, by name, without the hidden files that systems leave behind."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def read_corpus(
    paths: Sequence[Path],
    layer: str | None = None,
    feature: str | None = None,
    user: str | None = None,
    concepts: bool = True,
    progress: bool = False,
) -> Corpus:
    """`concepts` says whether links or plain tags are wanted, where a project has both."""
    bar = partial(tqdm, desc="Reading", unit=" documents", leave=False, disable=not progress)
    parts: list[Corpus] = []
    names: dict[Path, str] = {}
    with TemporaryDirectory() as scratch:
        for number, (path, name) in enumerate(_files(paths).items()):
            if path.suffix.lower() == ".xmi":
                names[path] = name
            elif path.suffix.lower() in _NIF:
                parts.append(Corpus(read_nif(path)))
            elif unpacked := _unpack_xmi(path, Path(scratch, str(number))):
                names |= {file: f"{name}/{file.name}" for file in unpacked}
            else:
                parts.append(_from_export(read_export(path, layer, feature, concepts, bar), user))
                layer, feature = parts[-1].layer, parts[-1].feature
        if names:
            schema = find_schema(list(names), layer, feature)
            layer, feature = schema.layer, schema.feature
            documents = [replace(read_xmi(path, schema), name=names[path]) for path in bar(names)]
            parts.append(Corpus(documents, Layer(multi_valued=schema.multi_valued), layer, feature))

    documents = [document for part in parts for document in part.documents]
    if not any(mark.labels for document in documents for mark in document.annotations):
        sources = ", ".join(map(str, paths[:3])) + (" and the others" if paths[3:] else "")
        where = f"the feature {feature} of {layer}" if layer else "itsrdf:taIdentRef"
        raise InvalidInput(f"Nothing in {sources} has a value for {where}.")
    rules = next((part.rules for part in parts if part.layer), Layer())
    unfinished = frozenset(document for part in parts for document in part.unfinished)
    return Corpus(documents, rules, layer, feature, unfinished)


def _files(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file once, with a name to show for it."""
    found: dict[Path, tuple[Path, str]] = {}
    for path in paths:
        for file, name in _named_files(path):
            found.setdefault(file.resolve(), (file, name))
    return dict(found.values())


def _named_files(path: Path) -> Iterator[tuple[Path, str]]:
    suffixes = (".zip", ".xmi", *_NIF)
    if not path.exists():
        raise InvalidInput(f"{path} does not exist.")
    if not path.is_dir():
        if path.suffix.lower() not in suffixes:
            raise InvalidInput(f"{path} is not {_FORMATS}.")
        yield path, path.name
        return
    # A knowledge base may lie beside the corpus, and need not be parsed to be passed over.
    files = [
        file
        for file in files_in(path, suffixes)
        if file.suffix.lower() not in _NIF or b"isString" in file.read_bytes()
    ]
    if not files:
        raise InvalidInput(f"The folder {path} does not hold {_FORMATS}.")
    yield from ((file, file.relative_to(path).as_posix()) for file in files)


def _unpack_xmi(path: Path, folder: Path) -> list[Path]:
    """INCEpTION exports a single document as a zip of its XMI. Empty for a project export."""
    with open_zip(path) as archive:
        members = archive.namelist()
        if any(Path(member).match("exportedproject*.json") for member in members):
            return []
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
