"""Debian's Virtuoso, with a new database, a text index and a cap on the rows of a reply."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.servers.support import free_port, require, running

SETTINGS = """
[Database]
DatabaseFile = virtuoso.db
TransactionFile = virtuoso.trx
[Parameters]
ServerPort = 127.0.0.1:{sql_port}
DisableUnixSocket = 1
DirsAllowed = .
NumberOfBuffers = 10000
[HTTPServer]
ServerPort = 127.0.0.1:{http_port}
ServerThreads = 10
[SPARQL]
ResultSetMaxRows = {row_cap}
"""
UPDATE_TEXT_INDEX = "DB.DBA.VT_INC_INDEX_DB_DBA_RDF_OBJ()"


class Virtuoso:
    def __init__(self, folder, sql_port, http_port):
        self.source = f"http://127.0.0.1:{http_port}/sparql"
        self._folder = folder
        self._sql_port = sql_port
        self._graphs = set()
        self._run("DB.DBA.RDF_OBJ_FT_RULE_ADD(null, null, 'all')")

    def load(self, turtle, graph=None):
        graph = graph or "urn:example:default"
        self._graphs.add(graph)
        (self._folder / "upload.ttl").write_text(turtle, encoding="utf-8")
        self._run(f"DB.DBA.TTLP(file_to_string('upload.ttl'), '', '{graph}')", UPDATE_TEXT_INDEX)

    def clear(self):
        self._run(*(f"SPARQL CLEAR GRAPH <{graph}>" for graph in self._graphs), UPDATE_TEXT_INDEX)
        self._graphs.clear()

    def add_reader(self, name, password):
        self._run(f"DB.DBA.USER_CREATE('{name}', '{password}')", f'GRANT SPARQL_UPDATE TO "{name}"')

    def _run(self, *statements):
        # Every new database has the account dba, with the password dba.
        command = ["isql-vt", f"127.0.0.1:{self._sql_port}", "dba", "dba"]
        command.append(f"exec={'; '.join(statements)};")
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "Error" not in done.stderr + done.stdout, done.stderr + done.stdout


@contextmanager
def virtuoso(folder, row_cap):
    require(shutil.which("virtuoso-t"), "Virtuoso")
    ports = {"sql_port": free_port(), "http_port": free_port()}
    (folder / "virtuoso.ini").write_text(SETTINGS.format(row_cap=row_cap, **ports))
    command = ["virtuoso-t", "+foreground", "+configfile", "virtuoso.ini"]
    with running(command, ports["sql_port"], folder / "virtuoso.out", cwd=folder):
        yield Virtuoso(folder, **ports)
