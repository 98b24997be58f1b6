"""A project export of INCEpTION: each annotator's documents, the curated ones, and rejections."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np

from kb.archives import ArchiveError, expansion_limit, open_zip
from kb.export_layout import export_files
from recommender.documents import Document, Layer, Rejection
from recommender.errors import InvalidInput, TooLarge
from recommender.inception import cas
from recommender.inception.manifest import LearningRecord, Manifest, Target, read_manifest
from recommender.inception.offsets import Offsets
from recommender.inception.schema import INITIAL_USER, Schema
from recommender.inception.serialized import read_serialized
from recommender.inception.tokens import split_tokens

CURATION_USER = "CURATION_USER"

MOST_FILE_BYTES = 1 << 30

_ANNOTATIONS = re.compile(r"(?:annotation|curation)(?:_ser)?/(.+)/([^/]+)\.(?:ser|xmi|zip)")


@dataclass(frozen=True)
class Export:
    name: str
    project: int | None
    """The id that train and predict requests carry, if the export tells."""
    layer: str
    feature: str
    rules: Layer
    users: dict[str, list[Document]]
    """For each annotator, and for CURATION_USER, the documents that INCEpTION would train on.

    If nobody has opened a document yet, the one user is INITIAL_USER.
    """
    states: dict[tuple[str, str], str]
    """By user and document name: NEW, IN_PROGRESS, FINISHED or IGNORE."""
    last_change: float = 0.0
    """Of the project, in seconds since the epoch. 0 if the export does not tell."""


def read_export(
    file: Path | IO[bytes],
    layer: str | None = None,
    feature: str | None = None,
    concepts: bool = True,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> Export:
    """Layer and feature may be given by any of their names, and left out where that is clear.

    `concepts` says whether links or plain tags are wanted, where the project has both.
    `progress` wraps the list of document names, as tqdm does.
    """
    try:
        with open_zip(file) as archive:
            contents = _Contents(archive)
            manifest = contents.manifest
            target = manifest.choose(layer, feature, concepts, contents.is_used)
            users = contents.by_user(target, progress)
            project = contents.project()
    except ArchiveError as error:
        raise InvalidInput(str(error)) from error
    known = manifest.states(CURATION_USER)
    states = {
        (user, document.name): known.get((user, document.name), "NEW")
        for user, documents in users.items()
        for document in documents
    }
    layer, feature = target.schema.layer, target.schema.feature
    return Export(
        manifest.name, project, layer, feature, target.rules, users, states, manifest.last_change()
    )


class _Contents:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        if not (files := export_files(archive)):
            raise InvalidInput(
                "The zip file is no project export, because it has no exportedproject.json. "
                "In INCEpTION, choose Settings, Export, Export backup archive."
            )
        self.manifest: Manifest = read_manifest(_unpack(archive, files.manifest))
        members = files.members
        self._log = members.get("log/project.log")

        self._files: dict[str, dict[str, ZipInfo]] = defaultdict(dict)
        # Sorted so that the .ser files win: they are always there, whatever the second format is.
        for name in sorted(members, key=lambda name: (name.endswith(".ser"), name)):
            if match := _ANNOTATIONS.fullmatch(name):
                self._files[match[1]][match[2]] = members[name]

    def project(self) -> int | None:
        """Only the log tells the id, and only its lines from the day of the export count.

        Older lines, like the ids inside each CAS, may stem from a project that was imported.
        """
        if self._log is None:
            return None
        lines = _unpack(self._archive, self._log, last=65536).decode(errors="replace")
        day = "{:04}-{:02}-{:02}".format(*self._log.date_time)
        named = rf"(?:in|project) \[{re.escape(self.manifest.name)}\]"
        found = re.findall(rf"(?m)^{day} .* {named}\((\d{{1,18}})\)", lines)
        return int(found[-1]) if found else None

    def is_used(self, target: Target) -> bool:
        return any(
            annotation.labels
            for name, files in self._files.items()
            for user in files
            for annotation in self._read(name, user, target.schema).annotations
        )

    def by_user(
        self, target: Target, progress: Callable[[list[str]], Iterable[str]]
    ) -> dict[str, list[Document]]:
        everyone = {user for files in self._files.values() for user in files} - {INITIAL_USER}
        users: dict[str, list[Document]] = {user: [] for user in sorted(everyone) or [INITIAL_USER]}
        rejected = self.manifest.rejections(target.schema)
        for name in progress(sorted(self._files)):
            for user, document in self._versions(name, list(users), target.schema):
                if records := rejected.get((user, name)):
                    document = replace(document, rejections=_rejections(document, records))
                if document.annotations or document.rejections:
                    users[user].append(document)
        return users

    def _versions(
        self, name: str, users: list[str], schema: Schema
    ) -> Iterator[tuple[str, Document]]:
        """An annotator who has not opened a document has it as it was imported."""
        initial = None
        for user in users:
            if user in self._files[name]:
                yield user, self._read(name, user, schema)
            elif user != CURATION_USER and INITIAL_USER in self._files[name]:
                initial = initial or self._read(name, INITIAL_USER, schema)
                yield user, initial

    def _read(self, name: str, user: str, schema: Schema) -> Document:
        member = self._files[name][user]
        what, data = member.filename, _unpack(self._archive, member)
        if what.endswith(".ser"):
            most_bytes = min(MOST_FILE_BYTES, expansion_limit(member.compress_size))
            document = read_serialized(data, schema, what, most_bytes)
        else:
            xmi = _unpack_xmi(data, what) if what.endswith(".zip") else data
            document = cas.read_document(split_tokens(xmi, schema), schema, what)
        return replace(document, name=name)


def _unpack_xmi(data: bytes, what: str) -> bytes:
    """INCEpTION exports a document as a zip of its XMI and TypeSystem.xml."""
    with open_zip(BytesIO(data)) as archive:
        found = [member for member in archive.infolist() if member.filename.endswith(".xmi")]
        if len(found) != 1:
            raise InvalidInput(f"{what} holds {len(found)} XMI files, where one belongs.")
        return _unpack(archive, found[0])


def _unpack(archive: ZipFile, member: ZipInfo, last: int | None = None) -> bytes:
    """The file's content, or its `last` bytes."""
    if (last or member.file_size) > MOST_FILE_BYTES:
        raise TooLarge(f"{member.filename} is larger than {MOST_FILE_BYTES >> 20:,} MB.")
    try:
        with archive.open(member) as file:
            file.seek(max(0, member.file_size - last) if last else 0)
            return file.read(member.file_size)
    except (BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError) as error:
        raise InvalidInput(f"{member.filename} is damaged: {error}") from error


def _rejections(document: Document, records: list[LearningRecord]) -> tuple[Rejection, ...]:
    """Less those that the annotator has since annotated after all."""
    offsets = Offsets(document.text)
    records = [record for record in records if 0 <= record.begin < record.end <= offsets.units]
    units = np.array([(record.begin, record.end) for record in records], np.int32).reshape(-1, 2)
    annotated = {
        (a.begin, a.end, label) for a in document.annotations for label in (None, *a.labels)
    }
    rejections = (
        Rejection(begin, end, record.label or None)
        for (begin, end), record in zip(offsets.to_points(units).tolist(), records, strict=True)
    )
    return tuple(dict.fromkeys(r for r in rejections if r not in annotated))
