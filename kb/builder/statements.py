"""All that a source says, kept compactly by subject."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import msgspec

from kb.schema import NameSources, Schema, Statement
from kb.wording import counted

NODE = -1
MOST_WARNINGS = 50
Fact = tuple[int, int, str]
"""The language's rank (`NODE` if the value is no text), the property's number, and the value."""

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Fact).decode_lines


class Statements:
    """Texts in languages that are not read are only counted."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.numbers = {iri: number for number, iri in enumerate(schema.roles)}
        """Of the properties: the known ones by precedence, then the others as they came."""
        self.unread_languages: Counter[str] = Counter()
        self.name_cells: NameSources = {}
        """Only of a table that is read as records, since statements do not keep the headings."""
        self._warnings: list[str] = []
        self._warning_count = 0
        # One buffer a subject takes a quarter of the memory that Python objects would.
        self._facts: defaultdict[str, bytearray] = defaultdict(bytearray)

    def add(self, statements: Iterable[Statement]) -> None:
        facts, numbers = self._facts, self.numbers
        language_rank = cache(self.schema.language_rank)
        for subject, predicate, value, language in statements:
            if (number := numbers.get(predicate)) is None:
                number = numbers[predicate] = len(numbers)
            if language is None:
                rank: int | None = NODE
            elif (rank := language_rank(language)) is None:
                self.unread_languages[language] += 1
                continue
            elif not (value := " ".join(value.split())):
                continue
            buffer = facts[subject]
            buffer += _encode((rank, number, value))
            buffer += b"\n"

    def warn(self, message: str) -> None:
        """How a source says what it left out or had to guess."""
        self._warning_count += 1
        if self._warning_count <= MOST_WARNINGS:
            self._warnings.append(message)

    @property
    def warnings(self) -> list[str]:
        more = self._warning_count - MOST_WARNINGS
        rest = f"There {'is' if more == 1 else 'are'} {counted(more, 'more warning')}"
        return self._warnings + ([rest] if more > 0 else [])

    def __getitem__(self, subject: str) -> list[Fact]:
        return _decode(self._facts.get(subject, b""))

    def items(self) -> Iterator[tuple[str, list[Fact]]]:
        return zip(self._facts, map(_decode, self._facts.values()), strict=True)
