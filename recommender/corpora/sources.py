"""The files that a bulk run reads."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from recommender.corpora.reading import files_in
from recommender.documents import Document
from recommender.errors import InvalidInput, TooLarge
from recommender.inception.schema import Schema
from recommender.inception.xmi import read_xmi
from recommender.settings import Limits

STANDARD_INPUT = Path("-")
_MOST_BYTES_PER_CHARACTER = 4
_NOT_TEXT = (".zip", ".gz", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".xlsx")


class Source(NamedTuple):
    path: Path
    name: str
    """The path below the folder that was named, which the output repeats."""

    @property
    def is_xmi(self) -> bool:
        return self.path.suffix.lower() == ".xmi"

    def read(self, schema: Schema, limits: Limits) -> Document:
        if self.is_xmi:
            return replace(read_xmi(self.path, schema), name=self.name)
        if self.path.suffix.lower() in _NOT_TEXT:
            raise InvalidInput("It is neither plain text nor XMI.")
        most = _MOST_BYTES_PER_CHARACTER * (limits.document_characters + 1)
        if self.path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(most + 1)
        else:
            with self.path.open("rb") as file:
                data = file.read(most + 1)
        if len(data) > most:
            raise TooLarge("It is longer than limits.document_characters. Split it, or raise that.")
        try:
            return Document(data.decode("utf-8-sig"), name=self.name)
        except UnicodeDecodeError:
            raise InvalidInput("It is not in UTF-8. Save it again as such.") from None


def find_sources(paths: Sequence[Path], output: Path | None) -> list[Source]:
    """A folder stands for its .txt and .xmi files, other than the output of an earlier run."""
    sources: dict[Path, Source] = {}
    for path in paths:
        found = [Source(path, "stdin" if path == STANDARD_INPUT else path.name)]
        if path.is_dir():
            files = files_in(path, (".txt", ".xmi"))
            if output and path.resolve() in output.resolve().parents:
                files = [file for file in files if output.resolve() not in file.resolve().parents]
            if not files:
                raise InvalidInput(f"The folder {path} holds no .txt or .xmi file.")
            found = [Source(file, file.relative_to(path).as_posix()) for file in files]
        for source in found:
            sources.setdefault(source.path.resolve(), source)
    if len({source.name for source in sources.values()}) == len(sources):
        return list(sources.values())
    # Such as 1641/letter.txt and 1642/letter.txt, with both folders named.
    shared = Path(os.path.commonpath(list(sources)))
    return [Source(s.path, full.relative_to(shared).as_posix()) for full, s in sources.items()]
