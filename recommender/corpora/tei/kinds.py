"""The five kinds of thing that editions tag, by the words that editions and vocabularies use."""

import re
from functools import lru_cache

from kb.entity import Entity

_WORDS = {
    "person": r"pers\w*|per|psn|people|human|q5|(?:un)?differentiatedperson|e21_person|author"
    r"|surname|forename|addname|rolename",
    "place": r"place\w*|plc|loc|location|ort|lieu|geog?\w*|gpe|feature|settlement|country|region"
    r"|district|city|town|village|origplace|e53_place",
    "org": r"org|orgname|organi[sz]ation|institution|corporatebody|corp|e74_group",
    "work": r"work|werk|creativework|bibl|title|book",
    "term": r"term|definedterm|subject|keyword",
}


@lru_cache(maxsize=1024)
def kind_called(word: str) -> str:
    """For an element's name, a `@type` or a class's IRI. Empty if it is none of the five."""
    word = re.split("[/#:]", word.lower())[-1]
    return next((kind for kind, words in _WORDS.items() if re.fullmatch(words, word)), "")


def kind_of_entity(entity: Entity) -> str:
    return next(filter(None, map(kind_called, (*entity.types, entity.type_label))), "")
