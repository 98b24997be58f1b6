"""Score one corpus with its knowledge base as a file, synced from Fuseki, and searched live there.

    python -m benchmarks.kb_sources CORPUS SCORER [--sources file synced live] [-- OPTION...]

CORPUS holds kb.ttl.gz. SCORER is a script that takes a recommender's URL, the corpus and the
options, and prints its figures as a last line of JSON.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.kb_support import serving, turtle
from tests.servers.fuseki import fuseki

SOURCES = ["file", "synced", "live"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scorer")
    parser.add_argument("options", nargs="*")
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--embeddings", default="off", help="a model, or off")
    arguments = parser.parse_intermixed_args()

    with tempfile.TemporaryDirectory() as name, fuseki(folder := Path(name)) as store:
        store.load(turtle(arguments.corpus))
        live = folder / "live.toml"
        live.write_text(f'[knowledge_bases.kb]\nsource = "{store.source}"\nlive = "fuseki"\n')
        flags = {
            "file": f"--kb={arguments.corpus / 'kb.ttl.gz'}",
            "synced": f"--kb={store.source}",
            "live": f"--config={live}",
        }
        for source in arguments.sources:
            with serving(folder, flags[source], embeddings=arguments.embeddings) as url:
                command = [sys.executable, arguments.scorer, f"{url}/linker", arguments.corpus]
                output = subprocess.check_output([*command, *arguments.options])
            figures = json.loads(output.splitlines()[-1])
            print(json.dumps({"source": source} | figures), flush=True)


if __name__ == "__main__":
    main()
