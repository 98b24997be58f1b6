"""The search index: memory-mapped files that every process shares and opens in milliseconds.

entities.msgpack, entity_bounds.npy   the records, each followed by its literals; their bounds
iris.trie                             IRI -> row of entity_bounds
keys.trie, key_bounds.npy             key -> its run of postings
key_weights.npy                       key -> the prominence of its foremost entity
whole_counts.npy                      key -> how many of its postings are whole names
postings.npy                          (entity row, name number, form), whole and prominent first
words/                                the keys by their words
prominent.npy                         rows of the foremost entities
deprecated.trie                       IRI not to suggest -> its replacement's, or nothing
notations.trie                        notation -> IRIs
trigrams/                             tantivy's index of the keys
manifest.json                         written last: the version, and each file's checksum
"""

import hashlib
import mmap
import time
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path

import msgspec
import numpy as np
from marisa_trie import BytesTrie, Trie
from msgspec.structs import replace
from numpy.typing import NDArray

from kb.entity import Entity, Match, NameForm, NameKind
from kb.errors import KnowledgeBaseError
from kb.index.files import map_array, save_trie
from kb.index.trigrams import Trigrams, build_trigrams
from kb.index.words import WordIndex, build_word_index
from kb.names import fold, name_key
from kb.names.forms import shortened_names
from kb.vocabulary import NOTATION

FORMAT = 6
"""Raise it when the files, the folding of names or the reading of a source changes."""

LONGEST_KEY = 1000
MOST_PROMINENT = 2000
MOST_NAMESAKES = 50
"""How many of the entities that share a name come with it when it is only similar to a query."""
MOST_EXACT = 1000
"""The same for a name that equals the query."""
_COMPLETIONS_SEEN = 3000
_LABEL, _EXACT = NameKind.LABEL, NameKind.EXACT  # Looking an enum's member up is slow.
_FORMS = list(NameForm)


class Manifest(msgspec.Struct):
    format: int
    version: str
    entities: int
    keys: int
    files: dict[str, tuple[int, int]]
    """Size and checksum."""


def build_index(
    entities: Iterable[Entity], folder: Path, deprecated: Mapping[str, str] | None = None
) -> None:
    """Index the entities, whose IRIs are distinct, in a new or empty folder.

    `deprecated` gives each obsolete IRI's replacement, or an empty string.
    """
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(b"%d" % FORMAT)
    retired = [(old, new.encode()) for old, new in sorted((deprecated or {}).items())]
    digest.update(msgspec.msgpack.encode(retired))
    BytesTrie(retired).save(str(folder / "deprecated.trie"))
    notations: list[tuple[str, bytes]] = []
    iris: list[str] = []
    keys: list[str] = []
    offsets, sizes, references = array("q", [0]), array("d"), array("d")
    postings = array("i")
    lower_case: Counter[str] = Counter()
    with (folder / "entities.msgpack").open("wb") as records:
        for entity in entities:
            literals = b""
            if entity.literals:
                literals = msgspec.msgpack.encode(entity.literals)
                for predicate, value in entity.literals:
                    if predicate == NOTATION:
                        notations.append((value.casefold(), entity.iri.encode()))
            for record in (msgspec.msgpack.encode(replace(entity, literals=())), literals):
                digest.update(record)
                offsets.append(offsets[-1] + records.write(record))
            sizes.append(entity.size)
            references.append(entity.references)
            for key, (number, form) in _searchable_forms(entity).items():
                keys.append(key)
                postings.extend((len(iris), number, form, number >= len(entity.labels)))
            for name in entity.labels + entity.aliases:
                if not name.istitle():
                    lower_case.update(map(fold, filter(str.islower, name.split())))
            iris.append(entity.iri)
        records.write(b"\0")  # An empty file cannot be mapped.

    BytesTrie(notations, num_tries=1).save(str(folder / "notations.trie"))
    del notations
    _, rows = save_trie(iris, folder / "iris.trie")
    bounds = np.zeros((len(iris), 3), np.int64)
    bounds[rows] = np.column_stack([offsets[:-1:2], offsets[1::2], offsets[2::2]])
    np.save(folder / "entity_bounds.npy", bounds)
    np.save(folder / "prominent.npy", rows[most_prominent(sizes, references)])

    trie, key_numbers = save_trie(keys, folder / "keys.trie")
    del iris, keys
    owners, name_numbers, forms, aliased = np.reshape(postings, (-1, 4)).astype(np.int32).T
    weights = (np.log1p(sizes) + np.log1p(references))[owners]
    order = np.lexsort((aliased, -weights, forms > 0, key_numbers))
    np.save(folder / "postings.npy", np.column_stack([rows[owners], name_numbers, forms])[order])
    key_bounds = np.searchsorted(key_numbers[order], np.arange(len(trie) + 1))
    np.save(folder / "key_bounds.npy", key_bounds)
    key_weights = weights[order[key_bounds[:-1]]].astype(np.float32)
    np.save(folder / "key_weights.npy", key_weights)
    whole = np.bincount(key_numbers[forms == 0], minlength=len(trie)).astype(np.int32)
    np.save(folder / "whole_counts.npy", whole)
    del postings, owners, name_numbers, forms, aliased, weights, order
    build_word_index(trie, key_weights, whole > 0, lower_case, folder / "words")
    build_trigrams(_whole_keys(trie, whole.data), folder / "trigrams")

    files = {
        path.relative_to(folder).as_posix(): (path.stat().st_size, _checksum(path))
        for path in sorted(folder.rglob("[!.]*"))
        if path.is_file()
    }
    manifest = Manifest(FORMAT, digest.hexdigest()[:20], len(rows), int((whole > 0).sum()), files)
    (folder / "manifest.json").write_bytes(msgspec.json.encode(manifest))


def most_prominent(sizes: Sequence[float], references: Sequence[float]) -> list[int]:
    """The positions of the largest and of the most referred-to, in turn."""
    rankings = [
        [at for at in np.argsort(-measure, kind="stable")[:MOST_PROMINENT].tolist() if measure[at]]
        for measure in (np.asarray(sizes), np.asarray(references))
    ]
    turns = (at for pair in zip_longest(*rankings) for at in pair if at is not None)
    return list(dict.fromkeys(turns))[:MOST_PROMINENT]


def distinct_keys(entity: Entity) -> dict[str, int]:
    """Each searchable key, with the position among labels and aliases of its first spelling."""
    numbers: dict[str, int] = {}
    for number, name in enumerate(entity.labels + entity.aliases):
        if 0 < len(key := name_key(name)) <= LONGEST_KEY:
            numbers.setdefault(key, number)
    return numbers


def _searchable_forms(entity: Entity) -> dict[str, tuple[int, int]]:
    """Each key of a whole or shortened name, with that name's position and the form."""
    forms = {key: (number, 0) for key, number in distinct_keys(entity).items()}
    for number, text, form in shortened_names(entity):
        if 0 < len(key := name_key(text)) <= LONGEST_KEY:
            forms.setdefault(key, (number, form))
    return forms


def _whole_keys(keys: Trie, whole_counts: Sequence[int]) -> Iterator[tuple[str, int]]:
    return (pair for pair in keys.iteritems() if whole_counts[pair[1]])


def match_of(entity: Entity, key: str, number: int, form: int = 0) -> Match:
    labels = entity.labels
    if (alias := number - len(labels)) < 0:
        return Match(entity, labels[number], key, True, _LABEL, _FORMS[form])
    kind = entity.alias_kinds[alias] if entity.alias_kinds else _EXACT
    return Match(entity, entity.aliases[alias], key, False, kind, _FORMS[form])


def read_manifest(folder: Path, thorough: bool = False) -> Manifest:
    """Raises unless every file has its size and, if thorough, its checksum."""
    try:
        manifest = msgspec.json.decode((folder / "manifest.json").read_bytes(), type=Manifest)
        whole = manifest.format == FORMAT and all(
            (folder / name).stat().st_size == size
            and (not thorough or _checksum(folder / name) == checksum)
            for name, (size, checksum) in manifest.files.items()
        )
    except (OSError, ValueError):
        whole = False
    if not whole:
        raise KnowledgeBaseError(f"The index in {folder} is damaged or of another format")
    return manifest


class Index:
    """A `kb.search.KnowledgeBase` whose names are all local."""

    live = False

    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self.version = manifest.version
        self._key_count = manifest.keys
        self._iris = Trie().mmap(str(folder / "iris.trie"))
        self._keys = Trie().mmap(str(folder / "keys.trie"))
        self._words = WordIndex(folder / "words", self._keys)
        self._whole_counts = map_array(folder / "whole_counts.npy").data
        self._key_weights = map_array(folder / "key_weights.npy")
        self._prominent = map_array(folder / "prominent.npy")
        self._deprecated = BytesTrie().mmap(str(folder / "deprecated.trie"))
        self._notations = BytesTrie().mmap(str(folder / "notations.trie"))
        self._trigrams = Trigrams(folder / "trigrams")
        # Closures, not methods: a cache that refers back to the index would keep its files mapped.
        keys = self._keys
        with (folder / "entities.msgpack").open("rb") as file:
            records = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        entity_bounds = map_array(folder / "entity_bounds.npy").ravel().data
        self._key_bounds = key_bounds = map_array(folder / "key_bounds.npy").data
        postings = map_array(folder / "postings.npy").ravel().data
        decode = msgspec.msgpack.Decoder(Entity).decode

        @lru_cache(maxsize=1 << 14)
        def entity(row: int) -> Entity:
            return decode(records[entity_bounds[3 * row] : entity_bounds[3 * row + 1]])

        def namesakes(number: int, count: int) -> tuple[Match, ...]:
            key, first = keys.restore_key(number), 3 * key_bounds[number]
            return tuple(
                [
                    match_of(entity(postings[at]), key, postings[at + 1], postings[at + 2])
                    for at in range(first, first + 3 * count, 3)
                ]
            )

        self._records, self._entity_bounds = records, entity_bounds
        self._entity = entity
        self._namesakes = namesakes
        self._foremost = lru_cache(maxsize=1 << 13)(namesakes)

    def __len__(self) -> int:
        return len(self._iris)

    def __iter__(self) -> Iterator[Entity]:
        """Every entity, with its literals."""
        decode = msgspec.msgpack.Decoder(tuple[tuple[str, str], ...]).decode
        for row in range(len(self)):
            start, stop = self._entity_bounds[3 * row + 1 : 3 * row + 3]
            literals = decode(self._records[start:stop]) if start < stop else ()
            yield replace(self._entity(row), literals=literals)

    def scan(self, words: Sequence[str]) -> NDArray[np.intp]:
        return self._words.scan(words)

    def containing(self, keys: Sequence[str], most: int) -> list[list[Match]]:
        return [self._containing(key, most) for key in keys]

    def _containing(self, key: str, most: int) -> list[Match]:
        exact = self._keys.get(key)
        matches = self._matches(exact, most, shortened=True)
        # Next to an exact name, the others are seldom meant.
        others, each = (most // 8, most // 16) if matches else (most // 4, most // 4)
        if others or not matches:
            for number in self._words.holding(key, max(others, 1), but=exact):
                matches += self._matches(number, max(each, 1), shortened=True)
                if len(matches) >= 2 * most:
                    break
        return matches

    def named(self, keys: Sequence[str], most: int | None = None) -> list[list[Match]]:
        return [self._matches(self._keys.get(key), most) for key in keys]

    def similar(
        self, names: Sequence[str], limit: int, deadline: float | None = None
    ) -> list[list[Match]]:
        results = []
        for key in map(name_key, names):
            exact = self._keys.get(key)
            matches = self._matches(exact, MOST_EXACT)
            if deadline is None or time.monotonic() < deadline:
                numbers = self._trigrams.search(key, limit + 1, known=exact is not None)
                for number in [number for number in numbers if number != exact][:limit]:
                    matches += self._matches(number, MOST_NAMESAKES)
            results.append(matches)
        return results

    def completions(self, prefix: str, limit: int) -> list[Match]:
        """The entities of names that start with the folded prefix, or have a word that does."""
        found = islice(self._keys.iteritems(prefix), _COMPLETIONS_SEEN)
        seen = [number for _, number in found if self._whole_counts[number]]
        starting = [seen[at] for at in np.argsort(-self._key_weights[seen], kind="stable")[:limit]]
        numbers = dict.fromkeys(starting + self._trigrams.search(prefix, limit, unfinished=True))
        return [match for number in numbers for match in self._matches(number, MOST_NAMESAKES)]

    def entities(self, iris: Sequence[str]) -> dict[str, Entity]:
        rows = zip(iris, map(self._iris.get, iris), strict=True)
        return {iri: self._entity(row) for iri, row in rows if row is not None}

    def deprecated(self, iris: Sequence[str]) -> set[str]:
        return {iri for iri in iris if iri in self._deprecated}

    def replacements(self, iris: Sequence[str]) -> dict[str, str]:
        stated = ((old, new.decode()) for old in iris for new in self._deprecated.get(old, ()))
        return {old: new for old, new in stated if new in self._iris}

    def by_notation(self, notation: str) -> list[Entity]:
        found = self._notations.get(" ".join(notation.casefold().split()), ())
        return list(self.entities(sorted(iri.decode() for iri in found)).values())

    def prominent(self, count: int) -> list[Entity]:
        return [self._entity(row) for row in self._prominent[:count].tolist()]

    def word_counts(self, words: Sequence[str]) -> NDArray[np.int32]:
        return self._words.counts(words)

    def key_count(self) -> int:
        return self._key_count

    def keys(self) -> Iterator[str]:
        return (key for key, _ in _whole_keys(self._keys, self._whole_counts))

    def _matches(
        self, number: int | None, most: int | None, shortened: bool = False
    ) -> list[Match]:
        """Only short lists are cached."""
        if number is None:
            return []
        count = self._whole_counts[number]
        if shortened:
            count = self._key_bounds[number + 1] - self._key_bounds[number]
        count = min(count, most or count)
        return list((self._namesakes if count > MOST_NAMESAKES else self._foremost)(number, count))


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
