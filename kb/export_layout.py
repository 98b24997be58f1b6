"""Where the files are in a project export of INCEpTION."""

import re
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

_MANIFEST = re.compile(r"(.*/)?exportedproject[^/]*\.json")


class ExportFiles(NamedTuple):
    manifest: ZipInfo
    members: dict[str, ZipInfo]
    """By their paths from the manifest's folder, such as kb/people.ttl."""


def export_files(archive: ZipFile) -> ExportFiles | None:
    """None if the archive is no project export."""
    members = {member.filename.lstrip("/"): member for member in archive.infolist()}
    if not (found := [match for name in members if (match := _MANIFEST.fullmatch(name))]):
        return None
    # An export that was unpacked and packed again has a folder around it.
    top = min(found, key=lambda match: match[0].count("/"))
    inside = {name.removeprefix(top[1] or ""): member for name, member in members.items()}
    return ExportFiles(members[top[0]], inside)
