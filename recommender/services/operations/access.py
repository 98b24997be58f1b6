"""Which token opens which recommenders."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass

from sqlalchemy import select

from recommender.settings import Settings
from recommender.storage.database import Database
from recommender.storage.tables import facts


@dataclass(frozen=True)
class Grant:
    recommenders: frozenset[str] | None = None
    """None opens everything, alignments and metrics included."""

    @property
    def full(self) -> bool:
        return self.recommenders is None

    def opens(self, recommender: str) -> bool:
        return self.recommenders is None or recommender in self.recommenders


class Tokens:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.main: str | None = None
        """The token that opens everything. None only where no token is asked for."""
        if settings.token:
            self.main = settings.token.get_secret_value()
        elif settings.tokens or settings.public_url or not settings.on_loopback:
            self.main = _generated(database)
        self.grants: dict[str, Grant] = {}
        for limited in settings.tokens.values():
            self.grants[limited.value.get_secret_value()] = Grant(frozenset(limited.recommenders))
        if self.main:
            self.grants[self.main] = Grant()

    def grant(self, offered: str) -> Grant | None:
        """Takes the same time however much of a token is right, and whatever its length."""
        hashed = _hash(offered)
        found = [g for token, g in self.grants.items() if hmac.compare_digest(_hash(token), hashed)]
        return found[0] if found else None


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode("utf-8", "surrogatepass")).digest()


def _generated(database: Database) -> str:
    """Kept in the database, so that URLs stay valid across restarts, replicas and restores."""
    stored = select(facts.c.value).where(facts.c.name == "token")
    with database.read() as connection:
        if token := connection.scalar(stored):
            return token
    with database.write() as connection:
        if not (token := connection.scalar(stored)):
            token = secrets.token_hex(20)
            connection.execute(facts.insert().values(name="token", value=token))
    return token
