"""Writing a file whole, and reading JSON with an error that names it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

DRAFT_PREFIX = ".draft-"

_T = TypeVar("_T")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file or a new folder, which becomes `path` if the block ends well."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        yield path  # A device or a pipe must stay what it is.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as folder:
        draft = Path(folder, path.name)
        yield draft
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)


def decode_json(
    data: bytes | str | msgspec.Raw, shape: type[_T], what: str, error: type[Exception]
) -> _T:
    """`what` begins the error's message: "The request", or a file's name."""
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError as cause:
        raise error(f"{what} is not valid: {cause}") from cause
    except (msgspec.DecodeError, UnicodeError, RecursionError) as cause:
        raise error(f"{what} is not JSON in UTF-8: {cause}") from cause
