"""An annotator's side of the service, over Flask's test client."""

from tests.requests import Annotator, marked

ADA = "http://example.org/ada"
BABBAGE = "http://example.org/babbage"
SOMERVILLE = "http://example.org/somerville"

ALICE = Annotator("alice")
BOB = Annotator("bob")

QUESTION = marked("We wrote to [Zorblatt Quix] twice.")


def train(client, annotator, *texts, at="/linker", wait=False):
    body = annotator.train_body([marked(text) for text in texts])
    response = client.post(f"{at}/train", data=body, query_string={"wait": wait})
    assert response.status_code == 204, response.text


def first_links(client, annotator, text, at="/linker"):
    """The best suggestion for each suggested piece of the text."""
    response = client.post(f"{at}/predict", data=annotator.predict_body(marked(text)))
    assert response.status_code == 200, response.text
    return best_of(annotator.suggestions(response.data))


def best_of(suggestions):
    return {s.text: s.label for s in sorted(suggestions, key=lambda s: s.score)}


def teach(client, annotator, iri=ADA, **options):
    """Links a name that the knowledge base gives no hint of."""
    train(client, annotator, f"A letter from [Zorblatt Quix|{iri}] came.", **options)


def taught(client, annotator, at="/linker"):
    response = client.post(f"{at}/predict", data=annotator.predict_body(QUESTION))
    assert response.status_code == 200, response.text
    return learnt_link(annotator, response.data)


def learnt_link(annotator, reply):
    """The answer to QUESTION. A drawn span always gets candidates, so guesses do not count."""
    suggestions = annotator.suggestions(reply)
    return best_of(s for s in suggestions if "only a guess" not in s.explanation).get(
        "Zorblatt Quix"
    )


def models(client, at=""):
    return client.get(f"{at}/status").json["models"]


def notices(client):
    return client.get("/status").json["notices"]


def detail(response, status):
    assert (response.status_code, response.mimetype) == (status, "application/problem+json")
    assert response.json["status"] == status
    return response.json["detail"]
