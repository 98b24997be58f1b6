"""Finds the files that a command reads."""

import os
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from kb import tei
from recommender.documents import Document
from recommender.errors import InvalidInput, TooLarge

STANDARD_INPUT = Path("-")
NIF = (".ttl", ".nt", ".nif")
ANNOTATED = (".zip", ".xmi", *NIF, *tei.SUFFIXES)
TEXTS = (".txt", ".xmi", *tei.SUFFIXES)

_MOST_BYTES_PER_CHARACTER = 4
_NOT_TEXT = (".zip", ".gz", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".xlsx")


class Source(NamedTuple):
    path: Path
    name: str
    """The path below the folder that was named, which the output repeats."""

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_xmi(self) -> bool:
        return self.suffix == ".xmi"

    @property
    def is_tei(self) -> bool:
        return self.suffix in tei.SUFFIXES


def find_sources(
    paths: Sequence[Path],
    suffixes: Collection[str],
    report: Callable[[str], None],
    output: Path | None = None,
) -> list[Source]:
    """Each file once. A folder stands for those with the suffixes, other than earlier output."""
    sources: dict[Path, Source] = {}
    for path in paths:
        if path != STANDARD_INPUT and not path.exists():
            raise InvalidInput(f"{path} does not exist.")
        found = [Source(path, "stdin" if path == STANDARD_INPUT else path.name)]
        if path.is_dir():
            files = tei.files_in(path, suffixes)
            if output and path.resolve() in output.resolve().parents:
                files = [file for file in files if output.resolve() not in file.resolve().parents]
            found = [Source(file, file.relative_to(path).as_posix()) for file in files]
            if not (found := [source for source in found if _holds_documents(source, report)]):
                raise InvalidInput(f"The folder {path} holds no documents ({', '.join(suffixes)}).")
        for source in found:
            sources.setdefault(source.path.resolve(), source)
    if len({source.name for source in sources.values()}) == len(sources):
        return list(sources.values())
    # Such as 1641/letter.txt and 1642/letter.txt, with both folders named.
    shared = Path(os.path.commonpath(list(sources)))
    return [Source(s.path, full.relative_to(shared).as_posix()) for full, s in sources.items()]


def read_plain_text(source: Source, most_characters: int) -> Document:
    path = source.path
    if source.suffix in _NOT_TEXT:
        raise InvalidInput(f"{path} is not plain text, XMI or TEI.")
    most = _MOST_BYTES_PER_CHARACTER * (most_characters + 1)
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
        data = file.read(most + 1)
    if len(data) > most:
        raise TooLarge(
            f"{path} is longer than limits.document_characters. Split it, or raise that."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 without a byte order mark decodes, with these between its letters
        raise InvalidInput(f"{path} is not text in UTF-8. Save it again as such.")
    if tei.NAMESPACE in text[:2000] and text.lstrip().startswith("<"):
        raise InvalidInput(f"{path} is TEI, which is read only from files named .xml or .tei.")
    return Document(text, name=source.name)


def _holds_documents(source: Source, report: Callable[[str], None]) -> bool:
    if source.is_tei and not tei.is_tei(source.path):
        if source.path.name.lower() != "typesystem.xml":
            report(f"{source.path} is not TEI, and is left out.")
        return False
    # A knowledge base may lie beside the corpus, and need not be parsed to be passed over.
    return source.suffix not in NIF or b"nif-core" in source.path.read_bytes()
