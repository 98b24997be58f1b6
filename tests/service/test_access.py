import pytest

from recommender.services.operations.access import Tokens
from recommender.services.operations.backups import back_up, restore
from tests.service.support import ADA, ALICE, detail, models, taught, teach

PROJECTS = {
    "recommenders": {"letters": {}, "trials": {}},
    "token": "main-secret-0123",
    "tokens": {"historians": {"value": "letters-secret-0123", "recommenders": ["letters"]}},
}


def routes(client):
    for rule in client.application.url_map.iter_rules():
        path = rule.build(dict.fromkeys(rule.arguments, "trials"))[1]
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            yield method, path


def test_only_health_is_open_without_the_token(make_client):
    client = make_client(**PROJECTS)
    for method, path in routes(client):
        for prefix in ("", "/t/wrong", "/t/main-secret-012", "/t/ü"):
            status = client.open(prefix + path, method=method).status_code
            assert status == (200 if path == "/health" else 401), (method, path)


def test_the_token_goes_in_the_path_or_a_header(make_client):
    client = make_client(token="s3cret-of-the-lab")
    teach(client, ALICE, at="/t/s3cret-of-the-lab/linker")
    assert taught(client, ALICE, at="/t/s3cret-of-the-lab/linker") == ADA
    status = client.get("/status", headers={"Authorization": "Bearer s3cret-of-the-lab"}).json
    assert status["recommenders"][0]["url"] == "http://localhost/t/s3cret-of-the-lab/linker"


def test_a_limited_token_opens_no_other_recommender_and_no_alignment(make_client):
    client = make_client(**PROJECTS)
    for method, path in routes(client):
        closed = path.startswith(("/trials", "/alignments", "/data", "/knowledge-bases"))
        if closed and "/view/" not in path:
            response = client.open(f"/t/letters-secret-0123{path}", method=method)
            assert "letters" in detail(response, 403), path
    assert client.get("/t/letters-secret-0123/metrics").status_code == 403


def test_a_limited_token_sees_no_model_of_an_equal_recommender(make_client):
    client = make_client(**PROJECTS)
    teach(client, ALICE, at="/t/main-secret-0123/trials")
    assert taught(client, ALICE, at="/t/letters-secret-0123/letters") is None
    assert client.delete("/t/letters-secret-0123/letters/data?user=alice").json == {"deleted": 0}
    status = client.get("/t/letters-secret-0123/status")
    assert status.json["models"] == []
    assert "trials" not in status.text
    assert "main-secret-0123" not in status.text
    assert len(models(client, "/t/main-secret-0123")) == 1


@pytest.mark.parametrize(
    "stated",
    [
        {"host": "0.0.0.0"},
        {"public_url": "https://links.example.org"},
        {"tokens": {"a": {"value": "limited-secret-0123", "recommenders": ["linker"]}}},
    ],
)
def test_a_token_is_generated_and_kept_where_others_can_connect(make_client, stated):
    client = make_client(**stated)
    token = Tokens(client.service.settings, client.service.database).main
    assert len(token) >= 32
    assert client.get("/status").status_code == 401
    assert make_client(**stated).get(f"/t/{token}/status").status_code == 200


def test_a_generated_token_outlasts_restoring_a_backup_without_one(make_client, tmp_path):
    back_up(make_client(data_dir=tmp_path / "laptop").service.settings, tmp_path / "backup")
    service = make_client(host="0.0.0.0").service
    token = Tokens(service.settings, service.database).main
    restore(service.settings, tmp_path / "backup")
    assert Tokens(service.settings, service.database).main == token


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:5000"},
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:8000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_a_token_other_sites_are_refused(make_client, headers):
    response = make_client().post("/linker/link", json={"text": ""}, headers=headers)
    assert "allowed_hosts" in detail(response, 403)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "127.0.0.1:5000", "Origin": "http://127.0.0.1:5000"},
        {"Host": "[::1]:5000"},
        {"Host": "Lab.example:5000"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_without_a_token_its_own_pages_and_allowed_hosts_are_served(make_client, headers):
    client = make_client(allowed_hosts="lab.example, other")
    assert client.get("/status", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "sent",
    [
        {"headers": {"X-Forwarded-For": "192.0.2.7"}},
        {"headers": {"Forwarded": "for=192.0.2.7"}},
        {"headers": {"X-Real-IP": "192.0.2.7"}},
        {"headers": {"Via": "1.1 proxy"}},
        {"environ_overrides": {"SERVER_PROTOCOL": "HTTP/1.0"}},
    ],
)
def test_a_forwarded_request_needs_a_token(make_client, sent):
    client = make_client(allowed_hosts="lab.example")
    assert "proxy" in detail(client.get("/status", **sent), 403)
    assert client.get("/health", **sent).status_code == 200
    assert client.get("http://lab.example/status", **sent).status_code == 200
    guarded = make_client(token="s3cret-of-the-lab")
    assert guarded.get("/t/s3cret-of-the-lab/status", **sent).status_code == 200
