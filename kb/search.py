"""What the linker asks of a knowledge base, whether indexed here or searched live."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kb.entity import Entity, Match


class KnowledgeBase(Protocol):
    """One state of a knowledge base. Thread-safe. Keys are those of `kb.names.name_key`."""

    @property
    def version(self) -> str:
        """Changes whenever an answer may; equal across processes for equal content."""

    @property
    def live(self) -> bool:
        """Whether some names are known only to a remote server, so that `scan` misses them."""

    def scan(self, words: Sequence[str]) -> NDArray[np.intp]:
        """A row (start, stop, missing) wherever the folded words all belong to one name.

        They may be inflected, respelt or in another order, and the name in any of its forms.
        `missing` is how many more words the shortest such name has.
        """

    def containing(self, keys: Sequence[str], most: int) -> list[list[Match]]:
        """For each key, the local names that hold its words in the sense of `scan`, best first.

        Up to `most` entities have the key itself as a name, and about as many something near it.
        """

    def named(self, keys: Sequence[str], most: int | None = None) -> list[list[Match]]:
        """For each key, every entity with exactly that name, once, among the local names.

        The most prominent come first, and `most` keeps only that many: a name may have thousands.
        """

    def similar(
        self, names: Sequence[str], limit: int, deadline: float | None = None
    ) -> list[list[Match]]:
        """For each name as written, the entities of the `limit` most similar names, best first.

        An entity may come with several of its names. Exact matches, up to 1,000, come first and do
        not count towards the limit.
        Past the `time.monotonic` deadline, only what is at hand is returned.
        """

    def entities(self, iris: Sequence[str]) -> dict[str, Entity]:
        """Those of the IRIs that are known and not deprecated."""

    def deprecated(self, iris: Sequence[str]) -> set[str]:
        """Those of the IRIs that are known to be deprecated."""

    def replacements(self, iris: Sequence[str]) -> dict[str, str]:
        """For those of the IRIs that are obsolete and have one successor, that entity's IRI."""

    def prominent(self, count: int) -> list[Entity]:
        """Up to 2,000 entities: the largest and the most referred-to, in turn."""

    def word_counts(self, words: Sequence[str]) -> NDArray[np.int32]:
        """A row for each folded word.

        Columns: how many names hold it, start with it, end with it, and write it in lower case.
        """

    def __iter__(self) -> Iterator[Entity]:
        """Every local entity, with its literals."""

    def key_count(self) -> int:
        """The number of distinct local keys."""

    def keys(self) -> Iterator[str]:
        """Every distinct local key."""


class Browsable(KnowledgeBase, Protocol):
    """A knowledge base that people can also search while they type."""

    def completions(self, prefix: str, limit: int) -> list[Match]: ...

    def by_notation(self, notation: str) -> list[Entity]:
        """The entities with this notation or plain id, in any letter case."""
