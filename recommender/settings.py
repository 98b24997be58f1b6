"""Flags, `LINKWRIGHT_*` variables and one TOML file, in that order of precedence."""

import ipaddress
import os
import re
import tomllib
from collections.abc import Container, Sequence
from copy import copy
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from kb.settings import KnowledgeBaseSettings
from recommender.errors import InvalidInput
from recommender.linking.method import (
    BEST_ONLY,
    DEFAULT_EMBEDDING_MODEL,
    MATCHER,
    DetectorName,
    Method,
    Offer,
    RankerName,
)

# First path segments that the service uses itself.
_RESERVED = {"t", "health", "status", "metrics", "alignments", "knowledge-bases", "data", "static"}
_PRESETS: dict[str, dict[str, Any]] = {
    "linker": {},
    "linker-best": {"model": "linker", **vars(BEST_ONLY)},
    "matcher": {"knowledge_bases": (), **vars(MATCHER)},
}


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ValueError("a name is up to 64 ASCII letters, digits, '-' and '_'")
    return name


def _check_token(token: SecretStr) -> SecretStr:
    secret = token.get_secret_value()
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._~-]*", secret):
        raise ValueError("a token goes into URLs, so use only letters, digits, '.', '_' and '-'")
    if len(secret) < 16 or len(set(secret)) < 6:
        raise ValueError(
            "this token could be guessed; it needs 16 characters, 6 of them different."
            " Make one with: openssl rand -hex 20"
        )
    return token


def _split_commas(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _read_switch(value: Any) -> Any:
    word = str(value).lower()
    if word in {"off", "false", "no", "none", "0"}:
        return None
    return DEFAULT_EMBEDDING_MODEL if word in {"on", "true", "yes", "1"} else value


Name = Annotated[str, AfterValidator(_check_name)]
Token = Annotated[SecretStr, AfterValidator(_check_token)]
Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Limits(_Section):
    request_bytes: ByteSize = ByteSize(1 << 30)
    document_characters: PositiveInt = 10_000_000
    graph_triples: PositiveInt = 5_000_000
    graph_nodes: PositiveInt = 1_000_000
    predict_seconds: float = Field(default=20, gt=0)
    cached_characters: PositiveInt = 20_000_000
    """How much annotated text one process keeps ready. The rest is read again when needed."""


class RecommenderSettings(_Section):
    knowledge_bases: Words | None = None
    """All of them, unless listed."""
    detector: DetectorName = "auto"
    ranker: RankerName = "auto"
    model: Name | None = None
    """Another recommender, whose annotations and models this one uses."""
    candidates: int = Field(default=Offer.candidates, ge=1, le=100)
    min_score: float = Field(default=Offer.min_score, ge=0, le=1)
    sharing: Literal["none", "project", "curated"] = "none"
    reconcile: bool = False
    example: str = ""
    """A text that the console offers to try."""

    @property
    def method(self) -> Method:
        return Method(self.detector, self.ranker)

    @property
    def offer(self) -> Offer:
        return Offer(self.candidates, self.min_score)


class LimitedToken(_Section):
    value: Token
    recommenders: Words


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="LINKWRIGHT_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    host: str = "127.0.0.1"
    port: int = Field(default=5000, ge=0, le=65535)
    public_url: str | None = Field(default=None, pattern=r"^https?://[^/?#@\s]+(/[^?#\s]*)?$")
    allowed_hosts: Words = ()
    token: Token | None = None
    tokens: dict[Name, LimitedToken] = {}

    data_dir: Path = Path("linkwright-data")
    database_url: SecretStr | None = None

    web_processes: PositiveInt = 1
    worker: bool = True
    """Whether `serve` refits models itself, or leaves that to `linkwright worker`."""
    log_format: Literal["text", "json"] = "text"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda v: str(v).lower())
    ] = "info"
    limits: Limits = Limits()

    embeddings: Annotated[str | None, BeforeValidator(_read_switch)] = DEFAULT_EMBEDDING_MODEL
    contact: str | None = None
    """For the knowledge bases that have none of their own."""
    knowledge_bases: dict[Name, KnowledgeBaseSettings] = {}
    recommenders: dict[Name, RecommenderSettings] = {}

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        """`load_settings` reads the variables, since it must match them to the file's names."""
        return (sources["init_settings"],)

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def input_files(self) -> list[Path]:
        """What a command reads because of its settings, and so must not write over."""
        local = (base for base in self.knowledge_bases.values() if not base.remote)
        return [Path(source) for base in local for source in (base.source, *base.further_sources)]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.data_dir = self.data_dir.expanduser().absolute()
        self.knowledge_bases = {
            name: base.relative_to(Path.cwd()) for name, base in self.knowledge_bases.items()
        }
        if not self.recommenders:
            names = _PRESETS if self.knowledge_bases else ["matcher"]
            self.recommenders = {name: RecommenderSettings() for name in names}
        self.recommenders = {name: self._recommender(name) for name in self.recommenders}
        for name, token in self.tokens.items():
            _check_known(f"tokens.{name}", "recommender", token.recommenders, self.recommenders)
        return self

    def _recommender(self, name: str) -> RecommenderSettings:
        """With its preset applied, and whatever it takes from the recommender it borrows from."""
        where = f"recommenders.{name}"
        if name in _RESERVED:
            raise ValueError(f"{where}: the service uses this path itself; choose another name")
        stated = self.recommenders[name].model_dump(exclude_unset=True)
        values: dict[str, Any] = {"knowledge_bases": tuple(self.knowledge_bases)}
        values |= _PRESETS.get(name, {}) | stated
        if lender := values.get("model"):
            _check_known(f"{where}.model", "recommender", [lender], self.recommenders)
            if self.recommenders[lender].model or "model" in _PRESETS.get(lender, {}):
                raise ValueError(f"{where}.model: '{lender}' has no model of its own")
            lent = self._recommender(lender).model_dump()
            for key in ("knowledge_bases", "detector", "ranker"):
                if stated.get(key, lent[key]) != lent[key]:
                    raise ValueError(f"{where}.{key}: this comes with the model of '{lender}'")
                values[key] = lent[key]
            values.setdefault("sharing", lent["sharing"])
        _check_known(where, "knowledge base", values["knowledge_bases"], self.knowledge_bases)
        return RecommenderSettings(**values)


def _check_known(where: str, kind: str, names: Sequence[str], known: dict[str, Any]) -> None:
    for name in names:
        if name not in known:
            there = ", ".join(known) or "none"
            raise ValueError(f"{where}: there is no {kind} '{name}' (configured: {there})")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def load_settings(
    config: Path | str | None = None,
    kb: Sequence[str | Path] = (),
    scope: Sequence[str] | str = (),
    **flags: Any,
) -> Settings:
    """Flags that are None count as not given. Each of `kb` is a file or an endpoint's URL.

    `scope` narrows those of `kb` or, if there are none, the configured knowledge bases.
    """
    config = config or os.environ.get("LINKWRIGHT_CONFIG")
    kb = kb or os.environ.get("LINKWRIGHT_KB", "").split()
    scope = scope or os.environ.get("LINKWRIGHT_SCOPE", "").split()
    try:
        stated = _read_file(Path(config)) if config else {}
        stated.pop("queue_url", None)  # Documented for release 0.1.0, and no longer needed.
        stated = _merge(stated, EnvSettingsSource(Settings)())
        stated |= {name: value for name, value in flags.items() if value is not None}
        bases = stated["knowledge_bases"] = copy(stated.get("knowledge_bases", {}))
        _add_knowledge_bases(bases, kb, scope)
        for name in bases if stated.get("contact") else ():
            bases[name] = {"contact": stated["contact"]} | _table(bases[name])
        return Settings(**stated)
    except ValidationError as error:
        # Pydantic's own text repeats the input, which may be a password.
        faults = [
            ": ".join(filter(None, [".".join(map(str, fault["loc"])), _reason(fault)]))
            for fault in error.errors()
        ]
        raise InvalidInput(f"The settings are not valid. {'; '.join(faults)}") from None
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"The settings are not valid: {error}") from None


def _add_knowledge_bases(
    bases: dict[str, Any], kb: Sequence[str | Path], scope: Sequence[str] | str
) -> None:
    from kb.sources.tei import is_register

    sources, added = list(dict.fromkeys(map(str, kb))), []
    # An edition's registers are one knowledge base, since they refer to each other.
    registers = [s for s in sources if "://" not in s and is_register(Path(s).expanduser())]
    for source in [s for s in sources if s not in registers[1:]]:
        # Settings with no source are meant for the one that gets their name.
        waiting = {
            _as_variable(name): name for name in bases if "source" not in _table(bases[name])
        }
        added.append(_name_for(source, set(bases).difference(waiting.values())))
        stated = bases.pop(waiting.get(_as_variable(added[-1]), added[-1]), {})
        bases[added[-1]] = stated | {"source": source}
        if source in registers and registers[1:]:
            bases[added[-1]]["further_sources"] = registers[1:]
    if scope and not bases:
        raise ValueError("a scope narrows a knowledge base, so name one with --kb")
    for name in (added or list(bases)) if scope else ():
        bases[name] = _table(bases[name]) | {"scope": scope}


def _table(base: Any) -> dict[str, Any]:
    """A knowledge base may be given as its source alone."""
    if isinstance(base, KnowledgeBaseSettings):
        return base.model_dump(exclude_unset=True)
    return base if isinstance(base, dict) else {"source": base}


def _reason(fault: Any) -> str:
    if fault["type"] == "extra_forbidden":
        return "there is no such setting"
    return fault["msg"].removeprefix("Value error, ")


def _merge(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    spelt = {_as_variable(key): key for key in base}
    for key, value in over.items():
        key = spelt.get(key, key)
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if nested else value
    return merged


def _as_variable(key: str) -> str:
    """Variables arrive in lower case and cannot hold '-'."""
    return key.lower().replace("-", "_")


def _read_file(path: Path) -> dict[str, Any]:
    try:
        stated = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InvalidInput(f"Cannot read the configuration {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InvalidInput(f"{path} is not TOML in UTF-8: {error}") from None

    folder = path.absolute().parent
    paths = [(stated, "data_dir")]
    if str(stated.get("embeddings")).startswith((".", "~")):
        paths.append((stated, "embeddings"))
    if isinstance(bases := stated.get("knowledge_bases"), dict):
        keys = "source", "further_sources", "ca_file"
        paths += [(base, key) for base in bases.values() for key in keys]
        paths += [(bases, name) for name in bases]

    def anchored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(anchored, value))
        is_path = isinstance(value, str) and "://" not in value
        return str(folder / Path(value).expanduser()) if is_path else value

    for table, key in paths:
        if isinstance(table, dict) and key in table:
            table[key] = anchored(table[key])
    return stated


def _name_for(source: str, taken: Container[str]) -> str:
    """`people` for people.ttl.gz, and for http://host/people/sparql."""
    if "://" in source:
        # Whatever stands before the last '@' may be a password.
        address = urlsplit("//" + source.split("://", 1)[1].rpartition("@")[2])
        parts = [address.hostname or "", *address.path.split("/")]
        source = next((p for p in reversed(parts) if p not in {"", "sparql", "query"}), "")
    elif Path(source).is_dir():
        source = Path(source).resolve().name
    stem = re.sub(r"[^A-Za-z0-9]+", "-", Path(source).name.partition(".")[0]).strip("-")[:60]
    name, number = stem or "kb", 1
    while name in taken:
        number += 1
        name = f"{stem or 'kb'}-{number}"
    return name
