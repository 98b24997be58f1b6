"""What the demo tells its user to try."""

import json
import shlex

from recommender.services.linking.instructions import service_url
from recommender.settings import Settings

USER = "demo"
PROJECT = 0
QUESTION = "The Curatour writes from Oxon in haste."
"""Only the last letter, which the user's train request brings, tells who the Curator is."""


def tour(settings: Settings) -> str:
    url = service_url(settings, None)
    post = "curl -sS -H 'Content-Type: application/json'"
    train, predict = (
        shlex.quote(f"@{settings.data_dir / name}.json") for name in ("train", "predict")
    )
    link = shlex.quote(json.dumps({"text": QUESTION, "project": PROJECT, "user": USER}))
    return rf"""
This demo links invented, model-labelled letters to real scholars and places of the 1600s.
Try these in another terminal.

Is it up?
  curl -sS {url}/health

Train, as INCEpTION does after each edit. A new letter calls Robert Hooke "the Curator":
  {post} -w '%{{http_code}}\n' --data-binary {train} {url}/linker/train

Predict, as INCEpTION does. The reply is XMI, and now links "Curatour" to Hooke:
  {post} -w '\n' --data-binary {predict} {url}/linker/predict

Link any text, and get plain JSON:
  {post} -w '\n' -d {link} {url}/linker/link

Or open {url}/ to see the model, try a text and align two graphs. Ctrl+C stops the demo."""
