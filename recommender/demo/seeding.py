"""Fills the demo's data folder before it serves.

Refits and the alignment tasks are only asked for here. The server's worker does them once it runs.
"""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from recommender.demo.letters import marked, read_letters
from recommender.demo.tour import PROJECT, QUESTION, USER
from recommender.documents import Document
from recommender.errors import Unavailable
from recommender.inception.client import Annotator
from recommender.services.alignment import requests as alignment_requests
from recommender.services.alignment.schemas import CreateWithFiles, Upload
from recommender.services.service import Service
from recommender.services.worker.kb_sync import index_files
from recommender.settings import Settings
from recommender.web.app import create_app

_ANNOTATOR = Annotator(USER, PROJECT)


def seed(settings: Settings) -> None:
    letters = read_letters()
    index_files(settings)
    with closing(Service(settings)) as service:
        # The last letter is kept for the train request that the user sends.
        _annotate(service, letters[:-1])
        graphs = json.dumps({"left": {"kb": "letters"}, "right": {"kb": "catalogue"}})
        order = CreateWithFiles(json=graphs.encode(), files={})
        alignment_requests.submit(service, "letters-catalogue", order)
        files = {
            side: Upload(name=name, content=Path(__file__).with_name(name).read_bytes())
            for side, name in (("left", "register.csv"), ("right", "library.csv"))
        }
        alignment_requests.submit(service, "namesakes", CreateWithFiles(json=b"{}", files=files))
    question = _ANNOTATOR.predict_body(marked(QUESTION), len(letters))
    (settings.data_dir / "predict.json").write_bytes(question)
    (settings.data_dir / "train.json").write_bytes(_ANNOTATOR.train_body(letters))


def _annotate(service: Service, letters: list[Document]) -> None:
    """As in INCEpTION, suggestions come before each letter's links, so there is a history."""
    client = create_app(service).test_client()
    for number, letter in enumerate(letters):
        for route, body in [
            ("predict", _ANNOTATOR.predict_body(replace(letter, annotations=()), number)),
            ("train", _ANNOTATOR.train_body(letters[: number + 1])),
        ]:
            response = client.post(f"/linker/{route}", data=body)
            if response.status_code >= 400:
                raise Unavailable(f"The demo could not be set up: {response.get_json()['detail']}")
