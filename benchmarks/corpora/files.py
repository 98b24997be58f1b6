"""Finding and reading the sources, and writing the results."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def find(folder: Path, pattern: str) -> list[Path]:
    """A missing clone is an error, and not an empty corpus."""
    if paths := sorted(folder.glob(pattern)):
        return paths
    raise FileNotFoundError(f"No such file: {folder / pattern}")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write(path: Path, content: bytes) -> None:
    """The same content always gives the same file, so the archive holds no time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def write_table(path: Path, rows: Iterable[tuple[str, ...]]) -> None:
    write(path, "".join("\t".join(row) + "\n" for row in sorted(rows)).encode())
