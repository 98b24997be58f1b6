"""Local stand-ins for remote sources, on Oxigraph's SPARQL engine, whose faults a test chooses."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from pyoxigraph import NamedNode, QueryResultsFormat, RdfFormat, Store

from kb.vocabulary import ALIAS, LABEL

JSON = {"Content-Type": "application/sparql-results+json"}


class Endpoint:
    """`fault(query)` may return a reply (status, headers, body) to send instead."""

    path = "/sparql"

    def __init__(self, row_cap=None, tls=None):
        self.store = Store()
        self.row_cap = row_cap
        self.fault = lambda query: None
        self.queries = []
        self.authorizations = []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.source = f"{'https' if tls else 'http'}://{self.host}{self.path}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def load(self, turtle, graph=None):
        self.store.load(turtle, RdfFormat.TURTLE, to_graph=graph and NamedNode(graph))

    def hang(self, query):
        self.closing.wait()
        return 503, {}, b""

    def reply(self, path, headers, body):
        query = parse_qs(body.decode())["query"][0]
        self.queries.append(query)
        return self.fault(query) or self.answer(query)

    def answer(self, query):
        results = json.loads(self.store.query(query).serialize(format=QueryResultsFormat.JSON))
        results["results"]["bindings"] = results["results"]["bindings"][: self.row_cap]
        return 200, JSON, json.dumps(results).encode()


class Inception(Endpoint):
    """The knowledge base routes of INCEpTION's remote API."""

    path = "/inception/api/aero/v1/projects/7"
    wikidata = None
    """The store of a second knowledge base, which INCEpTION passes queries on to."""

    def reply(self, path, headers, body):
        stores = {"People": self.store} | ({"Wikidata": self.wikidata} if self.wikidata else {})
        ids = {f"pid-7-{name.lower()}": name for name in stores}
        if path == f"{self.path}/kbs":
            listing = {"messages": [], "body": [{"id": i, "name": n} for i, n in ids.items()]}
            return 200, {"Content-Type": "application/json"}, json.dumps(listing).encode()
        if (chosen := path.removeprefix(f"{self.path}/kbs/").removesuffix("/sparql")) not in ids:
            return 404, {}, b""
        kind = "application/sparql-results+xml"
        if kind not in headers["Accept"]:
            return 406, {}, b""
        results = stores[ids[chosen]].query(body.decode()).serialize(format=QueryResultsFormat.XML)
        return 200, {"Content-Type": kind}, results


class Wikidata(Endpoint):
    """The entity search of api.php, after Wikibase's source: it matches the start of a label or
    alias. The query service knows standard SPARQL alone, and no named graphs."""

    def __init__(self):
        super().__init__()
        self.searches, self.agents = [], set()
        self.most_at_once = self._at_once = 0

    def reply(self, path, headers, body):
        self.agents.add(headers["User-Agent"])
        if not path.startswith("/w/api.php?"):
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            try:
                return super().reply(path, headers, body)
            finally:
                self._at_once -= 1
        asked = {name: value for name, (value,) in parse_qs(path.partition("?")[2]).items()}
        assert (asked["action"], asked["format"]) == ("wbsearchentities", "json")
        self.searches.append(asked["search"])
        return self.fault(asked["search"]) or (200, JSON, json.dumps(self._search(asked)).encode())

    def answer(self, query):
        if "GRAPH" in query or "SERVICE" in query:
            return 400, {}, b"Not supported"
        return super().answer(query)

    def _search(self, asked):
        if asked["language"] not in ("en", "ru"):
            return {"error": {"code": "badvalue", "info": 'Unrecognized value for "language".'}}
        found = [
            quad.subject.value
            for predicate in (LABEL, ALIAS)
            for quad in self.store.quads_for_pattern(None, NamedNode(predicate), None)
            if quad.object.language in (asked["language"], "mul")
            and quad.object.value.lower().startswith(asked["search"].lower())
        ]
        hits = [{"concepturi": iri} for iri in dict.fromkeys(found)]
        return {"search": hits[: int(asked["limit"])], "success": 1}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        endpoint = self.server.endpoint
        endpoint.authorizations.append(self.headers["Authorization"])
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, headers, content = endpoint.reply(self.path, self.headers, body)
        except SyntaxError as error:
            status, headers, content = 400, {}, str(error).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass
