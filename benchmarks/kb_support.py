"""What the knowledge base benchmarks share."""

import gzip
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from tests.servers.support import free_port, running

LINKWRIGHT = [sys.executable, "-m", "recommender.cli"]


def turtle(corpus: Path) -> str:
    return gzip.decompress((corpus / "kb.ttl.gz").read_bytes()).decode()


@contextmanager
def serving(folder: Path, *arguments: object, embeddings: str = "off") -> Iterator[str]:
    """Yields the service's URL once every knowledge base is ready."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [*LINKWRIGHT, "serve", f"--port={port}", f"--data-dir={folder / 'data'}"]
    environment = os.environ | {"LINKWRIGHT_EMBEDDINGS": embeddings}
    with running([*command, *map(str, arguments)], port, folder / "serve.log", env=environment):
        for _ in range(6000):
            try:
                urlopen(f"{url}/health").close()
                break
            except HTTPError:
                time.sleep(0.1)
        yield url
