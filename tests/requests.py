"""Requests as INCEpTION sends them, from text with the annotations marked in it.

alice = Annotator("alice")
body = alice.train_body([marked("[Ada|http://example.org/ada] met [Babbage].")])
alice.suggestions(response.data)
"""

from recommender.demo.letters import marked
from recommender.inception.client import Annotator, Suggestion

__all__ = ["Annotator", "Suggestion", "marked"]
