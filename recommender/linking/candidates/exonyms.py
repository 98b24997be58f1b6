"""Countries and large cities under their names in the text's language, from Unicode's CLDR.

A register often lists "Vienna" and "Austria", while its sources write "Vídeň" and "Rakousko".
"""

from collections.abc import Sequence
from functools import lru_cache

from kb.entity import Match, NameKind
from kb.names import name_key
from kb.names.forms import Category, category_of
from kb.search import KnowledgeBase
from recommender.linking.text.automaton import Found
from recommender.linking.text.inflected_names import InflectedNameFinder

_REGISTER_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pl", "ru")
_LOCALES = {"sh": "hr"}
"""Where wordfreq's code is not the CLDR's."""


@lru_cache(maxsize=16)
def _place_names(language: str) -> dict[str, str]:
    """By the code of a territory, or the id of a city's time zone."""
    from babel import Locale
    from babel.core import get_global

    locale = Locale.parse(_LOCALES.get(language, language))
    names = {code: name for code, name in locale.territories.items() if code.isalpha()}
    for zone in get_global("zone_territories"):
        plain = zone.rpartition("/")[2].replace("_", " ")
        names[zone] = locale.time_zones.get(zone, {}).get("city", plain)
    return names


class Exonyms:
    def __init__(self, kb: KnowledgeBase, language: str | None) -> None:
        self._matches: dict[str, list[Match]] = {}
        for code, name in _place_names(language).items() if language and kb.key_count() else ():
            key = name_key(name)
            if key and not kb.named([key], 1)[0] and (found := _listed(kb, code, name, key)):
                self._matches[key] = found
        self._finder = InflectedNameFinder(self._matches)

    def find(self, words: Sequence[str]) -> list[tuple[Found, list[Match]]]:
        return [(found, self._matches[found.key]) for found in self._finder.find(words)]

    def named(self, key: str) -> list[Match]:
        if not self._finder.may_start(key):
            return []
        words = key.split(" ")
        whole = (some for one, some in self.find(words) if one.stop - one.start == len(words))
        return [match for some in whole for match in some]


def _listed(kb: KnowledgeBase, code: str, name: str, key: str) -> list[Match]:
    foreign = dict.fromkeys(
        name_key(_place_names(one).get(code, "")) for one in _REGISTER_LANGUAGES
    )
    places = (
        match.entity
        for matches in kb.named(list(foreign), 1)
        for match in matches
        if category_of(match.entity) in (Category.PLACE, Category.OTHER)
    )
    return [Match(entity, name, key, False, NameKind.EXACT) for entity in places][:1]
