"""The forms in which a bulk run writes its mentions."""

import csv
import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from kb.plumbing import replacing
from recommender.alignment.formats import as_text
from recommender.corpora.sources import Source
from recommender.corpora.tei.writing import RESPONSIBLE
from recommender.documents import Annotation, Document, Mention
from recommender.errors import InvalidInput
from recommender.inception.schema import Schema
from recommender.inception.xmi import extend_xmi, write_type_system, write_xmi
from recommender.linking.text.passages import cut_passages
from recommender.overwriting import check_outputs, starts_with

Write = Callable[[Source, Document, Sequence[Mention]], None]

FOLDER_FORMS = ("xmi", "tei")

_COLUMNS = "document,begin,end,text,span_score,rank,score,id,label,description,explanation"
_MARK = b' xmlns:linkwright="urn:linkwright"'  # dkpro-cassis cannot read a comment there
_is_our_table = starts_with(rf'{_COLUMNS}|\{{"document": "[^\n]*", "mentions": ')
_is_our_xmi = starts_with(f".*{_MARK.decode()}")


def plain_mention(mention: Mention, text: str) -> dict[str, Any]:
    return {
        "begin": int(mention.begin),
        "end": int(mention.end),
        "text": text[mention.begin : mention.end],
        "score": float(mention.score),
        "candidates": [c._asdict() | {"score": float(c.score)} for c in mention.candidates],
    }


def check_targets(
    form: str, output: Path | None, sources: Sequence[Source], inputs: Sequence[Path], force: bool
) -> None:
    """Refuses, before any work, a run that would destroy a file. `inputs` are its other ones."""
    inputs = [*inputs, *(source.path for source in sources)]
    if form not in FOLDER_FORMS:
        check_outputs([output], inputs, _is_our_table, force)
        return
    if output is None or (output.exists() and not output.is_dir()):
        raise InvalidInput(
            f"{form.upper()} is one file for each document, so name a folder with --output."
        )
    targets: dict[Path, Source] = {}
    for source in sources:
        target = target_of(source, form, output)
        if (other := targets.setdefault(target, source)) is not source:
            raise InvalidInput(f"{other.path} and {source.path} would both become {target}.")

    def is_ours(target: Path) -> bool:
        if target.suffix == ".xmi":
            return _is_our_xmi(target)
        written = target.read_bytes()  # TEI that got no link is a plain copy
        marked = f'resp="{RESPONSIBLE}"'.encode() in written.replace(b"\0", b"")
        return marked or written == targets[target].path.read_bytes()

    check_outputs(targets, inputs, is_ours, force)


def target_of(source: Source, form: str, folder: Path) -> Path:
    if form == "tei" and source.is_tei:
        return folder / source.name
    return folder / Path(source.name).with_suffix(".xmi")


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


def csv_rows(rows: Iterable[Iterable[object]]) -> bytes:
    """Text that a spreadsheet would run as a formula stays text."""
    lines = io.StringIO()
    csv.writer(lines).writerows(
        [as_text(c) if isinstance(c, str) else c for c in row] for row in rows
    )
    return lines.getvalue().encode(errors="backslashreplace")


@contextmanager
def open_output(form: str, output: Path | None, schema: Schema) -> Iterator[Write]:
    if form in FOLDER_FORMS and output:
        yield _xmi_writer(output, schema)
    elif output:
        with replacing(output) as draft, draft.open("wb") as file:
            yield _csv_writer(file, "utf-8-sig") if form == "csv" else _json_writer(file)
    else:
        yield (_csv_writer if form == "csv" else _json_writer)(sys.stdout.buffer)


def _json_writer(file: IO[bytes]) -> Write:
    def write(source: Source, document: Document, mentions: Sequence[Mention]) -> None:
        plain = [plain_mention(mention, document.text) for mention in mentions]
        line = json.dumps({"document": source.name, "mentions": plain}, ensure_ascii=False)
        file.write(f"{line}\n".encode(errors="backslashreplace"))

    return write


def _csv_writer(file: IO[bytes], first_encoding: str = "utf-8") -> Write:
    """Excel reads a file as UTF-8 only if it starts with a byte order mark."""

    def write(source: Source, document: Document, mentions: Sequence[Mention]) -> None:
        for begin, end, score, candidates in mentions:
            span = [source.name, begin, end, document.text[begin:end], f"{score:.4f}"]
            links = [
                [n, f"{c.score:.4f}", c.id, c.label, c.description, c.explanation, c.type, c.dates]
                for n, c in enumerate(candidates, 1)
            ]
            file.write(csv_rows([*span, *link] for link in links or [[""] * 8]))

    file.write(f"{_COLUMNS},type,dates\r\n".encode(first_encoding))
    return write


def _xmi_writer(folder: Path, schema: Schema) -> Write:
    def write(source: Source, document: Document, mentions: Sequence[Mention]) -> None:
        found = [
            Annotation(m.begin, m.end, tuple(c.id for c in m.candidates[:1])) for m in mentions
        ]
        target = target_of(source, "xmi", folder)
        if source.is_xmi:
            xmi = extend_xmi(source.path, schema, found)
        else:
            new = {annotation[:2] for annotation in found}
            kept = [a for a in document.annotations if a[:2] not in new]
            annotations = tuple(sorted([*kept, *found]))
            xmi = write_xmi(replace(_segmented(document), annotations=annotations), schema)
        write_whole(target, _marked(xmi))
        types = target.with_name("TypeSystem.xml")
        if types in described or (types.exists() and not _is_our_xmi(types)):
            return
        # An XMI input may hold other layers, which only its own type system describes.
        theirs = source.path.with_name(types.name)
        if not source.is_xmi or theirs.is_file():
            stated = theirs.read_bytes() if source.is_xmi else write_type_system(schema).encode()
            write_whole(types, _marked(stated))
            described.add(types)

    described: set[Path] = set()
    return write


def _marked(xml: bytes) -> bytes:
    """So that a later run knows the file for its own. INCEpTION's exports lack the mark."""
    return xml if _MARK in xml else re.sub(rb"<[\w:]+", rb"\g<0>" + _MARK, xml, count=1)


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
