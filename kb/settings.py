"""Where a knowledge base lies and how to read it. Light to import."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)

from kb.vocabulary import expand, is_iri, obo_iri


def _full_iri(value: str) -> str:
    iri = expand(value.strip().removeprefix("<").removesuffix(">"))
    if not is_iri(iri):
        raise ValueError(f"{value!r} is not an IRI")
    return iri


def _is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def is_wikidata(url: str) -> bool:
    """One of its own hosts, or QLever's copy of it."""
    parts = urlsplit(url)
    host = f".{parts.hostname}"
    return host.endswith(".wikidata.org") or ("qlever" in host and "/wikidata" in parts.path)


_FUSEKI_PAGE = re.compile(r"/dataset/([^/]+)")
_INCEPTION_PROJECT = re.compile(r"(.*/api/aero/v1/projects/[^/]+)(?:/kbs/([^/]+))?(?:/\w*)?")
_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Iri = Annotated[str, AfterValidator(_full_iri)]
Iris = Annotated[tuple[Iri, ...], _ONE_OR_MANY]
Language = Annotated[str, Field(pattern=r"^[A-Za-z]+(-[A-Za-z0-9]+)*$"), AfterValidator(str.lower)]


class KnowledgeBaseSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    source: str = Field(min_length=1)
    """A file, a SPARQL endpoint, or a project in INCEpTION's remote API. Holds no password."""
    further_sources: Annotated[tuple[str, ...], _ONE_OR_MANY] = ()
    """More files or folders of the TEI register in `source`, which are read with it as one."""

    languages: Annotated[tuple[Language, ...], _ONE_OR_MANY] = ()
    """The languages to read, the one to display first. All of them if empty."""
    label_properties: Iris = ()
    alias_properties: Iris = ()
    description_properties: Iris = ()
    scope: Annotated[tuple[Annotated[str, AfterValidator(expand)], ...], _ONE_OR_MANY] = ()
    """Classes or concepts whose instances and descendants are the only entities."""
    graphs: Iris = ()
    """The named graphs to read. All graphs if empty."""
    base_iri: Iri | None = None
    """What goes before a table's ids, or a file's relative IRIs."""
    part: str | None = None
    """The one sheet of a workbook, or knowledge base of an INCEpTION project, to read."""

    live: Literal["fuseki", "virtuoso", "wikidata"] | None = None
    """The search dialect of an endpoint that is too big to sync."""
    search_api: str | None = Field(default=None, pattern=r"^https?://[^?@]+$")
    """The api.php that searches a live Wikibase. By default Wikidata's, or the source's host's."""
    contact: str | None = Field(default=None, pattern=r"^[ -~]*(@|https?://)[ -~]+$")
    """An e-mail address or web page that is named to the endpoint's operators."""
    refresh_seconds: float | None = Field(default=None, gt=0)
    """The pause between syncs. By default it grows with the knowledge base."""
    timeout_seconds: int = Field(default=60, gt=0)
    username: str | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    ca_file: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_url(cls, given: Any) -> Any:
        if isinstance(given, str | Path):
            given = {"source": given}
        if not isinstance(given, dict) or not isinstance(given.get("source"), str | Path):
            return given
        source = str(given["source"]).strip()
        if not _is_url(source):
            return given | {"source": source}
        try:
            url = urlsplit(source)
            valid = bool(url.hostname) and url.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError(
                "the URL has no valid host and port; percent-encode / ? # [ ] in a password"
            )
        credentials = {"username": url.username, "password": url.password}
        implied: dict[str, Any] = {key: unquote(text) for key, text in credentials.items() if text}
        if is_wikidata(source) or given.get("live") == "wikidata":
            own = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
            api = f"{'https://www.wikidata.org' if is_wikidata(source) else own}/w/api.php"
            implied |= {"live": "wikidata", "languages": "en", "search_api": api}
        if dataset := _FUSEKI_PAGE.match(url.fragment):
            url = url._replace(path=url.path + dataset[1])
        path = quote(url.path, safe="/%:@!$&'()*+,;=")
        url = url._replace(netloc=url.netloc.rpartition("@")[2], path=path, fragment="")
        return implied | given | {"source": url.geturl()}

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.live and not self.remote:
            raise ValueError("live search needs the URL of an endpoint as the source")
        if self.live == "wikidata" and not (self.languages and self.search_api):
            raise ValueError("a Wikibase is searched at a search_api, in at least one language")
        if self.remote and not all(map(is_iri, self.scope)):
            raise ValueError("the scope of an endpoint must be given as IRIs")
        if self.token and self.username:
            raise ValueError("give either a token or a username and password, not both")
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.token and not self.token.get_secret_value().strip().isprintable():
            raise ValueError("the token holds a line break or control character")
        return self

    def scope_spellings(self, stated: str) -> set[str]:
        """A member of the scope may also be written as in an OBO file or in a table."""
        obo = [obo_iri(stated)] if ":" in stated else []
        return {stated, *obo, (self.base_iri or "") + stated}

    @property
    def own_properties(self) -> tuple[str, ...]:
        return self.label_properties + self.alias_properties + self.description_properties

    @property
    def remote(self) -> bool:
        return _is_url(self.source)

    @property
    def inception_project(self) -> tuple[str, str | None] | None:
        """The project's URL in INCEpTION's remote API, and the knowledge base chosen in it."""
        match = _INCEPTION_PROJECT.fullmatch(self.location) if self.remote else None
        return match and (match[1], match[2] or self.part)

    @property
    def location(self) -> str:
        """The source as it may be shown: some endpoints take a key in the query string."""
        return self.source.partition("?")[0] if self.remote else self.source

    def relative_to(self, folder: Path) -> Self:
        """The same settings with every path anchored at the folder."""
        paths: dict[str, Any] = {}
        if not self.remote:
            paths["source"] = str(folder / Path(self.source).expanduser())
            paths["further_sources"] = tuple(
                str(folder / Path(each).expanduser()) for each in self.further_sources
            )
        if self.ca_file:
            paths["ca_file"] = folder / self.ca_file.expanduser()
        return self.model_copy(update=paths)
