"""Wikidata, or another Wikibase: its own entity search, and the limits that Wikimedia sets."""

from pathlib import Path
from urllib.parse import urlencode, urlsplit

import msgspec
import regex

from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings, is_wikidata
from kb.sparql.endpoint import Endpoint, Retries
from kb.sparql.throttle import Throttle
from kb.sparql.transport import EndpointError, TransientError
from kb.vocabulary import PREFIXES

HITS = 20
# Wikimedia allows a client that names a contact 200 requests a minute. One query at a time also
# keeps to the query service's 60 s of processing a minute.
PER_SECOND = 5.0
PER_MINUTE = 180
NAMESPACES = tuple(PREFIXES[each] for each in ["wdt", "wikibase", "rdfs", "skos", "schema", "owl"])
"""Those of the properties that an item has."""

_BUSY = ("maxlag", "ratelimited", "search-backend-error")


class _Hit(msgspec.Struct):
    concepturi: str


class _Error(msgspec.Struct):
    code: str
    info: str = ""


class _Reply(msgspec.Struct):
    search: list[_Hit] | None = None
    error: _Error | None = None


def throttle_of(url: str, folder: Path) -> Throttle:
    """One for each service of each host, whichever knowledge base asks it."""
    name = regex.sub(r"\W", "-", "".join(urlsplit(url)[1:3]))[:100]
    return Throttle(folder / f"rate-{name}", PER_SECOND, PER_MINUTE)


def require_contact(settings: KnowledgeBaseSettings) -> None:
    if is_wikidata(settings.search_api or "") and not settings.contact:
        raise KnowledgeBaseError(
            "Wikimedia asks every program to say whom it can contact. Set LINKWRIGHT_CONTACT, "
            "or this knowledge base's contact, to your lab's e-mail address or web page"
        )


class EntitySearch:
    """`wbsearchentities` matches the start of labels and aliases, punctuation included."""

    def __init__(self, settings: KnowledgeBaseSettings, retries: Retries, folder: Path) -> None:
        url = str(settings.search_api)
        self._endpoint = Endpoint(settings, url, retries, throttle_of(url, folder))
        self._languages = settings.languages

    def find(self, text: str, deadline: float | None) -> list[str]:
        plain = " ".join(regex.sub(r"\p{C}", " ", text).split())[:250]
        found: list[str] = []
        for language in self._languages if regex.search(r"\w", plain) else ():
            asked = {"search": plain, "language": language, "uselang": language, "limit": HITS}
            query = urlencode({"action": "wbsearchentities", "format": "json", **asked})
            found += self._endpoint.get(self._read, query, deadline)
        return list(dict.fromkeys(found))

    def _read(self, body: bytes) -> list[str]:
        """The API refuses with the status 200."""
        reply = msgspec.json.decode(body, type=_Reply)
        if error := reply.error:
            kind = TransientError if error.code.startswith(_BUSY) else EndpointError
            raise kind(f"{self._endpoint.location} refuses ({error.code}): {error.info[:300]}")
        if reply.search is None:
            raise ValueError("there are no search results in it")
        return [hit.concepturi for hit in reply.search]
