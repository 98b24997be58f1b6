import gzip
import hashlib
import re
import shutil
import ssl
import subprocess
import threading
import time
from base64 import b64encode
from email.utils import formatdate

import pytest
from pydantic import ValidationError

from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings
from kb.sync.endpoints import POLL_SECONDS
from tests.conftest import eventually
from tests.kb.standins import JSON, Endpoint, Inception
from tests.kb.support import (
    EX,
    PREFIXES,
    SAMPLE,
    SAMPLE_ENTITIES,
    catalog_of,
    catch_up,
    named,
    opened,
    villages,
)

MARY = PREFIXES + ':mary rdfs:label "Mary Somerville" .'
PASSWORD = "p@ss:w0rd"


def in_turn(*replies):
    waiting = list(replies)
    return lambda query: waiting.pop(0) if waiting else None


def synced(folder, endpoint, **options):
    catalog = catalog_of(folder, endpoint.source, **options)
    catalog.build("kb")
    return catalog


def test_retries_with_back_off_and_honours_retry_after(tmp_path, endpoint, pauses):
    date = formatdate(time.time() + 20, usegmt=True)
    endpoint.fault = in_turn(
        (502, {}, b""), (429, {"Retry-After": "7"}, b""), (503, {"Retry-After": date}, b"")
    )
    assert not synced(tmp_path, endpoint).status("kb").degraded
    assert pauses == [0.5, 7, pytest.approx(15, abs=5)]


def test_a_long_retry_after_postpones_the_next_sync(tmp_path, endpoint, later):
    endpoint.fault = in_turn((429, {"Retry-After": "3600"}, b""))
    catalog = catalog_of(tmp_path, endpoint.source)
    for seconds, ready in ((0, False), (3000, False), (700, True)):
        later(seconds)
        catch_up(catalog)
        assert catalog.status("kb").ready == ready


def test_a_sync_goes_on_where_it_was_asked_to_pause(tmp_path, endpoint, pauses):
    endpoint.load(PREFIXES + villages(1200))
    refusal = 429, {"Retry-After": "600"}, b""
    endpoint.fault = lambda query: refusal if len(endpoint.queries) % 3 == 0 else None
    status = synced(tmp_path, endpoint).status("kb")
    assert (status.entities, status.error, set(pauses)) == (SAMPLE_ENTITIES + 1200, None, {600})
    assert len(endpoint.queries) == len(set(endpoint.queries)) + len(pauses)


def test_digest_authentication(tmp_path, endpoint):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def challenge(query):
        sent = dict(re.findall(r'(\w+)="([^"]*)"', endpoint.authorizations[-1] or ""))
        right = md5(md5("ada", "kb", PASSWORD), "n1", md5("POST", endpoint.path))
        refusal = 401, {"WWW-Authenticate": 'Digest realm="kb", nonce="n1"'}, b""
        return None if sent.get("response") == right else refusal

    endpoint.fault = challenge
    assert synced(tmp_path, endpoint, username="ada", password=PASSWORD).status("kb").ready
    endpoint.queries.clear()
    with pytest.raises(KnowledgeBaseError, match=r"401.*check the username"):
        synced(tmp_path / "other", endpoint, username="ada", password="wrong")
    assert len(endpoint.queries) == 2


@pytest.mark.parametrize("fault", ["cut off", "partial", "no paging"])
def test_an_incomplete_sync_leaves_the_old_index(tmp_path, endpoint, pauses, fault):
    def spoil(query):
        status, headers, body = endpoint.answer(query)
        if EX + "ada" not in query:
            return None
        if fault == "no paging":
            endpoint.row_cap = 0 if "MD5" in query else 5
            return endpoint.answer(query)
        if fault == "partial":
            return status, headers | {"X-SQL-State": "S1TAT"}, body
        return status, headers, body[:-50]

    catalog = synced(tmp_path, endpoint)
    before = catalog.open(["kb"])
    endpoint.fault = spoil
    with pytest.raises(KnowledgeBaseError, match=r"cut off|only in part|but returned 0"):
        catalog.refresh("kb")
    assert catalog.open(["kb"]) is before
    assert (catalog.status("kb").degraded, catalog.status("kb").progress) == (True, None)


def test_an_outage_degrades_and_passes(tmp_path, endpoint, pauses, later):
    synced(tmp_path, endpoint)
    endpoint.fault = lambda query: (503, {}, b"")
    later(3600)
    restarted = synced(tmp_path, endpoint)
    restarted.resolve(["kb"], [EX + "mary"])
    assert "503" in restarted.status("kb").error
    assert named(restarted.open(["kb"]), "emile zola") == ["emile"]
    endpoint.fault = in_turn()
    later(60)
    catch_up(restarted)
    assert not restarted.status("kb").degraded


def test_a_hanging_endpoint_holds_nobody_up(tmp_path, endpoint, monkeypatch, later):
    monkeypatch.setattr("kb.sync.endpoints.SLOW_SECONDS", 0.05)
    catalog = synced(tmp_path, endpoint)
    released = threading.Event()
    endpoint.fault = lambda query: released.wait() and None
    later(3600)
    catalog.resolve(["kb"], [EX + "mary"], timeout=0.05)
    threading.Thread(target=catch_up, args=[catalog], daemon=True).start()
    assert "trivial query" in eventually(lambda: catalog.status("kb").error)
    assert named(catalog.open(["kb"]), "emile zola") == ["emile"]
    released.set()
    catalog.refresh("kb")


def test_a_new_entity_is_found_between_syncs(tmp_path, endpoint, monkeypatch, later):
    monkeypatch.setattr("kb.sync.endpoints.SYNC_PAUSE_FACTOR", 10**9)
    catalog = synced(tmp_path, endpoint)
    endpoint.load(MARY)
    endpoint.queries.clear()
    catch_up(catalog)
    assert endpoint.queries == []
    later(POLL_SECONDS)
    catch_up(catalog)
    assert named(catalog.open(["kb"]), "mary somerville") == ["mary"]
    assert not any(EX + "ada" in query for query in endpoint.queries)
    assert catalog.status("kb").entities == SAMPLE_ENTITIES + 1

    endpoint.store.update(f"DELETE WHERE {{ <{EX}mary> ?p ?o }}")
    catalog.refresh("kb")
    assert named(catalog.open(["kb"]), "mary somerville") == []


def test_a_new_entity_does_not_wait_for_a_long_sync(tmp_path, endpoint, later):
    catalog = synced(tmp_path, endpoint)

    def slow_batch(query):
        if EX + "ada" in query:
            endpoint.load(MARY)
            later(POLL_SECONDS + 1)

    endpoint.fault = slow_batch
    catalog.refresh("kb")
    assert named(catalog.open(["kb"]), "mary somerville") == ["mary"]


def test_refresh_seconds_sets_the_schedule(tmp_path, endpoint, later):
    catalog = synced(tmp_path, endpoint, refresh_seconds=1000)
    endpoint.load(MARY)
    for found in ([], ["mary"]):
        later(600)
        catch_up(catalog)
        assert named(catalog.open(["kb"]), "mary somerville") == found


def test_an_iri_that_is_nowhere_is_not_asked_for_again(tmp_path, endpoint):
    catalog = synced(tmp_path, endpoint)
    endpoint.queries.clear()
    for _ in range(3):
        catalog.resolve(["kb"], [EX + "nobody", EX + "ada"])
    assert len(endpoint.queries) == 1


@pytest.mark.parametrize("kind", ["url", "encoded", "settings", "token"])
def test_credentials_are_sent_and_never_shown(tmp_path, kind, caplog, pauses):
    header = "Basic " + b64encode(f"ada:{PASSWORD}".encode()).decode()
    with Endpoint() as endpoint, Endpoint() as elsewhere:
        source, options = {
            "url": (f"http://ada:{PASSWORD}@{endpoint.host}/", {}),
            "encoded": (f"http://ada:p%40ss%3Aw0rd@{endpoint.host}/", {}),
            "settings": (endpoint.source, {"username": "ada", "password": PASSWORD}),
            "token": (endpoint.source, {"token": PASSWORD}),
        }[kind]
        header = f"Bearer {PASSWORD}" if kind == "token" else header
        catalog = catalog_of(tmp_path, source, **options)
        shown = repr(KnowledgeBaseSettings(source=source, **options))
        for reply in (
            (302, {"Location": elsewhere.source}, b""),
            (500, {}, f"failed for {header} and {PASSWORD}".encode()),
            (401, {}, b""),
        ):
            endpoint.fault = lambda query, reply=reply: reply
            catch_up(catalog)
            with pytest.raises(KnowledgeBaseError, match=str(reply[0])) as caught:
                catalog.refresh("kb")
            shown += f"{caught.value} {catalog.status('kb')} {caplog.text}"
        assert set(endpoint.authorizations) == {header}
        assert elsewhere.authorizations == []
        assert "w0rd" not in shown and header.split()[1] not in shown


def test_a_bad_url_does_not_show_its_password():
    with pytest.raises(ValidationError, match="percent-encode") as caught:
        KnowledgeBaseSettings(source="http://ada:se/cret@localhost/ds")
    assert "cret" not in str(caught.value)


def test_the_address_of_a_fuseki_page_stands_for_its_dataset():
    settings = KnowledgeBaseSettings(source="http://localhost:3030/#/dataset/people/query")
    assert settings.source == "http://localhost:3030/people"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, {"Content-Type": "text/html"}, b"<html>"), "web page"),
        ((200, JSON, b'{"boolean": true}'), "no query result"),
        ((404, {}, b""), "check the URL"),
        ((403, {}, gzip.compress(b"Unauthorized User-Agent")), "403: Unauthorized User-Agent"),
        ((403, {"Content-Type": "text/html"}, b"<style>p{}</style><p>Banned</p>"), "403: Banned"),
        ((400, {}, b"SPARQL-QUERY: ?s\njava.lang.IllegalStateException: No"), "400: java.*: No$"),
    ],
)
def test_something_that_is_no_endpoint(tmp_path, endpoint, pauses, reply, cause):
    endpoint.fault = lambda query: reply
    with pytest.raises(KnowledgeBaseError, match=cause):
        synced(tmp_path, endpoint)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_private_certificate_authority(tmp_path):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with Endpoint(tls=tls) as endpoint:
        endpoint.load(SAMPLE)
        with pytest.raises(KnowledgeBaseError, match=r"not trusted.*ca_file"):
            opened(tmp_path, endpoint.source)
        assert (
            len(opened(tmp_path, endpoint.source, ca_file=tmp_path / "ca.pem")) == SAMPLE_ENTITIES
        )


def test_choosing_one_of_an_inception_project(tmp_path):
    with Inception() as api:
        api.load(SAMPLE)
        assert len(opened(tmp_path, api.source, part="People")) == SAMPLE_ENTITIES
        assert len(opened(tmp_path, f"{api.source}/kbs/pid-7-people/sparql")) == SAMPLE_ENTITIES
        with pytest.raises(KnowledgeBaseError, match="It has: People"):
            opened(tmp_path, api.source, part="Places")


def test_an_inception_projects_wikidata_is_not_synced(tmp_path):
    with Inception() as api, Endpoint() as wikidata:
        api.load(SAMPLE)
        wikidata.load(MARY + '<http://www.wikidata.org> schema:dateModified "2026-01-01" .')
        api.wikidata = wikidata.store
        status = synced(tmp_path, api).status("kb")
        assert status.entities == SAMPLE_ENTITIES
        assert "Wikidata is left out" in status.warnings[0]
