"""Opens zip and gzip archives, and refuses those made to exhaust memory or disk."""

import gzip
import io
import zlib
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from kb.errors import LinkwrightError

GZIP_START = b"\x1f\x8b"
MOST_MEMBERS = 500_000
MOST_BYTES = 64 << 30
# XML and RDF shrink 10 to 50 times, a bomb about 1,000 times. What is small does no harm.
MOST_EXPANSION = 200
HARMLESS_BYTES = 64 << 20


class ArchiveError(LinkwrightError):
    """An archive is damaged or past a limit."""


def expansion_limit(packed_bytes: int) -> int:
    return min(MOST_BYTES, max(HARMLESS_BYTES, MOST_EXPANSION * packed_bytes))


def read_unpacked(source: Path | bytes) -> bytes:
    """Gunzipped if need be: browsers unpack some downloads and keep the name. Raises ValueError."""
    data = source.read_bytes() if isinstance(source, Path) else source
    if not data.startswith(GZIP_START):
        return data
    limit, content = expansion_limit(len(data)), io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while content.tell() <= limit and (block := file.read(1 << 24)):
                content.write(block)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(str(error)) from error
    if content.tell() > limit:
        raise ValueError(f"it unpacks to over {limit >> 20:,} MB, like a zip bomb")
    return content.getvalue()


def open_zip(file: Path | IO[bytes]) -> ZipFile:
    """The stated sizes are enough to check, because `zipfile` never reads past them."""
    name = file.name if isinstance(file, Path) else "The archive"
    try:
        archive = ZipFile(file)
    except (BadZipFile, NotImplementedError, OSError, ValueError) as error:
        raise ArchiveError(f"{name} cannot be read as a zip file: {error}") from error
    if problem := _problem(archive):
        archive.close()
        raise ArchiveError(f"{name} is refused: {problem}")
    return archive


def _problem(archive: ZipFile) -> str | None:
    members = archive.infolist()
    if len(members) > MOST_MEMBERS:
        return f"it holds more than {MOST_MEMBERS:,} files"
    # Stated packed sizes may overlap or lie; all data ends where the directory starts.
    if (size := sum(member.file_size for member in members)) > expansion_limit(archive.start_dir):
        return f"it would unpack to {size >> 20:,} MB, like a zip bomb"
    for member in members:
        if member.flag_bits & 1:
            return f"{member.filename} is encrypted"
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            return f"{member.filename} is not packed with deflate"
    return None
