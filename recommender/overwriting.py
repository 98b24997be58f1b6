"""The one rule for what a command may write over."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from recommender.errors import InvalidInput

Recognizer = Callable[[Path], bool]
"""Says whether an existing file is an earlier output of the command."""

_HEAD_BYTES = 1 << 16


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], ours: Recognizer, force: bool
) -> None:
    """Refuses an input or a foreign file, and an earlier output without `force`.

    Call it before the work. A folder among the inputs stands for every file in it. None, '-',
    devices and empty files hold nothing to lose.
    """
    read = {_identity(path) for path in inputs if path and path.exists()}
    for output in outputs:
        if output is None or output == Path("-"):
            continue
        if output.is_dir():
            raise InvalidInput(f"{output} is a folder. Name a file.")
        if not output.is_file():
            continue
        if not read.isdisjoint(map(_identity, [output, *output.resolve().parents])):
            raise InvalidInput(f"{output} is one of the inputs. Choose another name.")
        if not output.stat().st_size:
            continue
        if not ours(output):
            raise InvalidInput(
                f"{output} exists and is no earlier output of this command. Choose another name."
            )
        if not force:
            raise InvalidInput(f"{output} exists. Choose another name, or add --force.")


def starts_with(pattern: str) -> Recognizer:
    """Knows a file by a regular expression on its beginning, in which '.' spans lines."""

    def recognize(path: Path) -> bool:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return bool(re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL))

    return recognize


def _identity(path: Path) -> tuple[int, int]:
    """Equal for every name of one file: links, and other letter cases where those are ignored."""
    status = path.stat()
    return status.st_dev, status.st_ino
