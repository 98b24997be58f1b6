"""The forms in which a bulk run writes its mentions."""

import csv
import io
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from recommender.alignment.formats.tables import as_text
from recommender.corpora.sources import Source
from recommender.documents import Annotation, Document, Mention
from recommender.errors import InvalidInput
from recommender.inception.schema import Schema
from recommender.inception.xmi import extend_xmi, write_type_system, write_xmi
from recommender.linking.text.passages import cut_passages

Write = Callable[[Source, Document, Sequence[Mention]], None]

_COLUMNS = "document,begin,end,text,span_score,rank,score,id,label,description,explanation"


def plain_mention(mention: Mention, text: str) -> dict[str, Any]:
    return {
        "begin": int(mention.begin),
        "end": int(mention.end),
        "text": text[mention.begin : mention.end],
        "score": float(mention.score),
        "candidates": [c._asdict() | {"score": float(c.score)} for c in mention.candidates],
    }


def check_targets(form: str, output: Path | None, sources: Sequence[Source], force: bool) -> None:
    """Refuses, before any work, a run that would destroy a file."""
    if output is None:
        if form == "xmi":
            raise InvalidInput("XMI is one file for each document, so name a folder with --output.")
        return
    if output.exists() and output.is_dir() != (form == "xmi"):
        wanted = "a folder" if form == "xmi" else "a file"
        raise InvalidInput(f"The output for {form} is {wanted}, and {output} is not.")
    inputs = {source.path.resolve() for source in sources}
    targets: dict[Path, Source] = {}
    for source in sources if form == "xmi" else sources[:1]:
        target = _xmi_target(output, source) if form == "xmi" else output
        if target.resolve() in inputs:
            raise InvalidInput(f"{target} is one of the inputs. Choose another --output.")
        if target.exists() and not force:
            raise InvalidInput(f"{target} exists. Choose another --output, or add --force.")
        if (other := targets.setdefault(target, source)) is not source:
            raise InvalidInput(f"{other.path} and {source.path} would both become {target}.")


@contextmanager
def open_output(form: str, output: Path | None, schema: Schema) -> Iterator[Write]:
    if form == "xmi" and output:
        yield _xmi_writer(output, schema)
    elif output:
        with _replacing(output) as file:
            yield _csv_writer(file, "utf-8-sig") if form == "csv" else _json_writer(file)
    else:
        yield (_csv_writer if form == "csv" else _json_writer)(sys.stdout.buffer)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears only when it is whole."""
    if path.exists() and not path.is_file():  # a device or a pipe must stay what it is
        with path.open("wb") as file:
            yield file
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _json_writer(file: IO[bytes]) -> Write:
    def write(source: Source, document: Document, mentions: Sequence[Mention]) -> None:
        plain = [plain_mention(mention, document.text) for mention in mentions]
        line = json.dumps({"document": source.name, "mentions": plain}, ensure_ascii=False)
        file.write(f"{line}\n".encode(errors="backslashreplace"))

    return write


def _csv_writer(file: IO[bytes], first_encoding: str = "utf-8") -> Write:
    """Excel reads a file as UTF-8 only if it starts with a byte order mark."""

    def write(source: Source, document: Document, mentions: Sequence[Mention]) -> None:
        rows = io.StringIO()
        for begin, end, score, candidates in mentions:
            surface = as_text(document.text[begin:end])
            span = [as_text(source.name), begin, end, surface, f"{score:.4f}"]
            links = [
                [n, f"{c.score:.4f}", *map(as_text, (c.id, c.label, c.description, c.explanation))]
                for n, c in enumerate(candidates, 1)
            ]
            bare: list[object] = [""] * 6
            csv.writer(rows).writerows([*span, *link] for link in links or [bare])
        file.write(rows.getvalue().encode(errors="backslashreplace"))

    file.write(f"{_COLUMNS}\r\n".encode(first_encoding))
    return write


def _xmi_target(folder: Path, source: Source) -> Path:
    return folder / Path(source.name).with_suffix(".xmi")


def _xmi_writer(folder: Path, schema: Schema) -> Write:
    def write(source: Source, document: Document, mentions: Sequence[Mention]) -> None:
        found = [
            Annotation(m.begin, m.end, tuple(c.id for c in m.candidates[:1])) for m in mentions
        ]
        target = _xmi_target(folder, source)
        if source.is_xmi:
            xmi = extend_xmi(source.path, schema, found)
        else:
            xmi = write_xmi(replace(_segmented(document), annotations=tuple(found)), schema)
        with _replacing(target) as file:
            file.write(xmi)
        # An XMI input may hold other layers, which only its own type system describes.
        if not (types := target.with_name("TypeSystem.xml")).exists():
            theirs = source.path.with_name(types.name)
            if source.is_xmi and theirs.is_file():
                types.write_bytes(theirs.read_bytes())
            elif not source.is_xmi:
                types.write_text(write_type_system(schema), encoding="utf-8")

    return write


def _segmented(document: Document) -> Document:
    """With the linker's own words and sentences, so that every span lies on tokens."""
    words = [np.column_stack([p.begins, p.ends, p.sentence]) for p in cut_passages(document)]
    if not words:
        return document
    tokens, sentence = np.hsplit(np.concatenate(words).astype(np.int32), [2])
    firsts = np.flatnonzero(np.diff(sentence[:, 0], prepend=-1))
    lasts = np.append(firsts[1:], len(tokens)) - 1
    sentences = np.column_stack([tokens[firsts, 0], tokens[lasts, 1]])
    return replace(document, tokens=tokens, sentences=sentences)
