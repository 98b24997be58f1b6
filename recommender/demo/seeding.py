"""Fills the demo's data folder through the service's own API, before it serves."""

from contextlib import closing
from dataclasses import replace

from flask.testing import FlaskClient
from werkzeug.test import TestResponse

from recommender.demo.letters import marked, read_letters
from recommender.demo.tour import PROJECT, QUESTION, USER
from recommender.errors import Unavailable
from recommender.inception.client import Annotator
from recommender.services.service import Service
from recommender.services.upkeep import index_files
from recommender.settings import Settings
from recommender.web.app import create_app


def seed(settings: Settings) -> None:
    """The refits that this asks for are stored, and done by the server once it runs."""
    index_files(settings)
    with closing(Service(settings)) as service:
        client = create_app(service).test_client()
        _annotate(client, settings)


def _annotate(client: FlaskClient, settings: Settings) -> None:
    """Letter by letter, suggestions first, so that the console has a history to chart.

    The last letter is kept for the train request that the user sends.
    """
    annotator, letters = Annotator(USER, PROJECT), read_letters()
    if not _checked(client.get("/status")).get_json()["models"]:
        for number, letter in enumerate(letters[:-1]):
            unread = annotator.predict_body(replace(letter, annotations=()), number)
            _checked(client.post("/linker/predict", data=unread))
            _checked(client.post("/linker/train", data=annotator.train_body(letters[: number + 1])))
    bodies = {
        "train": annotator.train_body(letters),
        "predict": annotator.predict_body(marked(QUESTION), len(letters)),
    }
    for name, body in bodies.items():
        (settings.data_dir / f"{name}.json").write_bytes(body)


def _checked(response: TestResponse) -> TestResponse:
    if response.status_code >= 400:
        raise Unavailable(f"The demo could not be set up: {response.get_json()['detail']}")
    return response
