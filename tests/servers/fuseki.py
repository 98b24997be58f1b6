"""Apache Jena Fuseki with jena-text, set up by the assembler file in deploy/."""

import shutil
import urllib.request
from contextlib import contextmanager
from urllib.parse import urlencode

from tests.servers.support import CACHE, ROOT, free_port, require, running


class Fuseki:
    def __init__(self, port):
        self.source = f"http://127.0.0.1:{port}/kb"

    def load(self, turtle, graph=None):
        target = urlencode({"graph": graph}) if graph else "default"
        self._post(f"/data?{target}", turtle, "text/turtle")

    def clear(self):
        self._post("/update", "DELETE WHERE { ?s ?p ?o }", "application/sparql-update")
        self._post("/update", "DELETE WHERE { GRAPH ?g { ?s ?p ?o } }", "application/sparql-update")

    def _post(self, path, text, kind):
        request = urllib.request.Request(self.source + path, text.encode(), {"Content-Type": kind})
        urllib.request.urlopen(request, timeout=600).close()


@contextmanager
def fuseki(folder):
    jar = next(CACHE.glob("fuseki/jena-fuseki-server-*.jar"), None)
    require(jar and shutil.which("java"), "Fuseki")
    port = free_port()
    command = ["java", "-Xmx2g", "-jar", jar, "--localhost", f"--port={port}"]
    command += ["--config", ROOT / "deploy" / "fuseki" / "config.ttl"]
    with running(command, port, folder / "fuseki.log", cwd=folder):
        yield Fuseki(port)
