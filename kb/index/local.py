"""The search index: memory-mapped files that every process shares and opens in milliseconds.

    entities.msgpack, entity_bounds.npy   the records, each followed by its literals; their bounds
    iris.trie                             IRI -> row of entity_bounds
    keys.trie, key_bounds.npy             key -> its run of postings
    key_weights.npy                       key -> the prominence of its foremost entity
    postings.npy                          (entity row, name number), the most prominent first
    words.trie, word_counts.npy           word -> names that hold it, start with it, end with it
    prominent.npy                         rows of the foremost entities
    deprecated.trie                       IRI not to suggest -> its replacement's, or nothing
    notations.trie                        notation -> IRIs
    trigrams/                             tantivy's index of the keys
    manifest.json                         written last: the version, and each file's checksum

Keys in the trie end with a space, so that a prefix search stops only between words.
"""

import hashlib
import math
import mmap
import time
import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path

import msgspec
import numpy as np
from marisa_trie import BytesTrie, Trie
from msgspec.structs import replace
from numpy.typing import NDArray

from kb.entity import Entity, Match, NameKind
from kb.errors import KnowledgeBaseError
from kb.index.trigrams import Trigrams, build_trigrams
from kb.names import name_key
from kb.vocabulary import NOTATION

FORMAT = 4
"""Raise it when the files, the folding of names or the reading of a source changes."""

LONGEST_KEY = 1000
MOST_PROMINENT = 2000
MOST_NAMESAKES = 50
"""How many of the entities that share a name come with it when it is only similar to a query."""
_COMPLETIONS_SEEN = 3000
_LABEL, _EXACT = NameKind.LABEL, NameKind.EXACT  # Looking an enum's member up is slow.


class Manifest(msgspec.Struct):
    format: int
    version: str
    entities: int
    longest_key: int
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
    owners, name_numbers, aliased = array("i"), array("i"), array("b")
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
            for key, number in distinct_keys(entity).items():
                keys.append(key + " ")
                owners.append(len(iris))
                name_numbers.append(number)
                aliased.append(number >= len(entity.labels))
            iris.append(entity.iri)
        records.write(b"\0")  # An empty file cannot be mapped.

    BytesTrie(notations, num_tries=1).save(str(folder / "notations.trie"))
    del notations
    _, rows = _save_trie(iris, folder / "iris.trie")
    bounds = np.zeros((len(iris), 3), np.int64)
    bounds[rows] = np.column_stack([offsets[:-1:2], offsets[1::2], offsets[2::2]])
    np.save(folder / "entity_bounds.npy", bounds)
    np.save(folder / "prominent.npy", rows[most_prominent(sizes, references)])

    trie, key_numbers = _save_trie(keys, folder / "keys.trie")
    longest_key = max(map(len, keys), default=0)
    del iris, keys
    weights = (np.log1p(sizes) + np.log1p(references))[owners]
    order = np.lexsort((np.asarray(aliased), -weights, key_numbers))
    np.save(folder / "postings.npy", np.column_stack([rows[owners], name_numbers])[order])
    key_bounds = np.searchsorted(key_numbers[order], np.arange(len(trie) + 1))
    np.save(folder / "key_bounds.npy", key_bounds)
    np.save(folder / "key_weights.npy", weights[order[key_bounds[:-1]]].astype(np.float32))
    _save_word_counts(trie.iterkeys(), folder)
    build_trigrams(((key[:-1], number) for key, number in trie.iteritems()), folder / "trigrams")

    files = {
        path.relative_to(folder).as_posix(): (path.stat().st_size, _checksum(path))
        for path in sorted(folder.rglob("[!.]*"))
        if path.is_file()
    }
    manifest = Manifest(FORMAT, digest.hexdigest()[:20], len(rows), longest_key, files)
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


def match_of(entity: Entity, key: str, number: int) -> Match:
    labels = entity.labels
    if (alias := number - len(labels)) < 0:
        return Match(entity, labels[number], key, True, _LABEL)
    kind = entity.alias_kinds[alias] if entity.alias_kinds else _EXACT
    return Match(entity, entity.aliases[alias], key, False, kind)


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
        self._longest_key = manifest.longest_key
        self._iris = Trie().mmap(str(folder / "iris.trie"))
        self._keys = Trie().mmap(str(folder / "keys.trie"))
        self._words = Trie().mmap(str(folder / "words.trie"))
        self._word_counts = _map_array(folder / "word_counts.npy")
        self._key_weights = _map_array(folder / "key_weights.npy")
        self._prominent = _map_array(folder / "prominent.npy")
        self._deprecated = BytesTrie().mmap(str(folder / "deprecated.trie"))
        self._notations = BytesTrie().mmap(str(folder / "notations.trie"))
        self._trigrams = Trigrams(folder / "trigrams")
        # Closures, not methods: a cache that refers back to the index would keep its files mapped.
        keys = self._keys
        with (folder / "entities.msgpack").open("rb") as file:
            records = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        entity_bounds = _map_array(folder / "entity_bounds.npy").ravel().data
        self._key_bounds = key_bounds = _map_array(folder / "key_bounds.npy").data
        postings = _map_array(folder / "postings.npy").ravel().data
        decode = msgspec.msgpack.Decoder(Entity).decode

        @lru_cache(maxsize=1 << 14)
        def entity(row: int) -> Entity:
            return decode(records[entity_bounds[3 * row] : entity_bounds[3 * row + 1]])

        def namesakes(number: int, most: int | None) -> tuple[Match, ...]:
            key = keys.restore_key(number)[:-1]
            run = range(2 * key_bounds[number], 2 * key_bounds[number + 1], 2)[:most]
            return tuple([match_of(entity(postings[at]), key, postings[at + 1]) for at in run])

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

    def scan(self, words: Sequence[str]) -> list[tuple[int, int]]:
        text = " ".join(words) + " "
        prefixes, longest = self._keys.prefixes, self._longest_key
        spans = []
        offset = 0
        for start, word in enumerate(words):
            for key in prefixes(text[offset : offset + longest]):
                spans.append((start, start + key.count(" ")))
            offset += len(word) + 1
        return spans

    def named(self, keys: Sequence[str], most: int | None = None) -> list[list[Match]]:
        return [self._matches(self._keys.get(key + " "), most) for key in keys]

    def similar(
        self, names: Sequence[str], limit: int, deadline: float | None = None
    ) -> list[list[Match]]:
        results = []
        for key in map(name_key, names):
            exact = self._keys.get(key + " ")
            matches = self._matches(exact, None)
            if deadline is None or time.monotonic() < deadline:
                numbers = self._trigrams.search(key, limit + 1, known=exact is not None)
                for number in [number for number in numbers if number != exact][:limit]:
                    matches += self._foremost(number, MOST_NAMESAKES)
            results.append(matches)
        return results

    def completions(self, prefix: str, limit: int) -> list[Match]:
        """The entities of names that start with the folded prefix, or have a word that does."""
        seen = [number for _, number in islice(self._keys.iteritems(prefix), _COMPLETIONS_SEEN)]
        starting = [seen[at] for at in np.argsort(-self._key_weights[seen], kind="stable")[:limit]]
        numbers = dict.fromkeys(starting + self._trigrams.search(prefix, limit, unfinished=True))
        return [match for number in numbers for match in self._foremost(number, MOST_NAMESAKES)]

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
        number = self._words.get
        return self._word_counts[[number(word, -1) for word in words]]

    def key_count(self) -> int:
        return len(self._keys)

    def keys(self) -> Iterator[str]:
        return (key[:-1] for key in self._keys.iterkeys())

    def _matches(self, number: int | None, most: int | None) -> list[Match]:
        """Only short lists are cached."""
        if number is None:
            return []
        count = min(self._key_bounds[number + 1] - self._key_bounds[number], most or math.inf)
        if count > MOST_NAMESAKES:
            return list(self._namesakes(number, most))
        return list(self._foremost(number, min(most or MOST_NAMESAKES, MOST_NAMESAKES)))


def _save_trie(strings: list[str], path: Path) -> tuple[Trie, NDArray[np.int32]]:
    """Also returns the number that the trie gave to each string."""
    trie = Trie(strings, num_tries=1)
    trie.save(str(path))
    return trie, np.fromiter(map(trie.key_id, strings), np.int32, len(strings))


def _save_word_counts(keys: Iterable[str], folder: Path) -> None:
    seen: dict[str, int] = {}
    held, first, last = array("i"), array("i"), array("i")
    for key in keys:
        numbers = [seen.setdefault(word, len(seen)) for word in key[:-1].split(" ")]
        held.extend(set(numbers))
        first.append(numbers[0])
        last.append(numbers[-1])
    _, rows = _save_trie(list(seen), folder / "words.trie")
    # The last row stays zero, for unknown words.
    counts = [np.bincount(rows[each], minlength=len(seen) + 1) for each in (held, first, last)]
    np.save(folder / "word_counts.npy", np.column_stack(counts).astype(np.int32))


def _map_array(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
