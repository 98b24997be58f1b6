"""Sets the text around a mention against the descriptions of its rival candidates."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kb.entity import Match
from kb.names import name_key
from recommender.linking.arrays import Floats
from recommender.linking.embeddings.encoder import Encoder
from recommender.linking.features import FOR, Columns, by_hand, features
from recommender.linking.ranking.table import CandidateFeatures
from recommender.linking.text.mention_groups import MentionGroup
from recommender.linking.text.passages import Passage

_RIVALS = 6
_WINDOW = 12
_STEM = 6
_DESCRIPTION_CHARACTERS = 200
_EMBEDDED_CHARACTERS = 100


@lru_cache(maxsize=1 << 14)
def _stems(description: str) -> frozenset[str]:
    words = name_key(description[:_DESCRIPTION_CHARACTERS]).split(" ")
    return frozenset(word[:_STEM] for word in words if len(word.encode()) > 2)


@features(description_near=by_hand(1.5), description_anywhere=FOR, description_cosine=by_hand(3.0))
def description_features(table: CandidateFeatures) -> Columns:
    """Only where everything else leaves rivals."""
    rough, around = table.rough_probabilities(), None
    columns = np.zeros((len(description_features.bounds), len(rough)))
    for number in np.flatnonzero(table.counts > 1).tolist():
        shares = rough[table.rows_of(number)]
        rows = np.argsort(-shares, kind="stable")[:_RIVALS]
        rows = rows[shares[rows] > 0.05 * shares[rows[0]]]
        rivals = [table.matches[number][row] for row in rows.tolist()]
        if len({rival.entity.description for rival in rivals}) > 1:
            around = around or _Surroundings(table.context.passage, table.context.finder.encoder)
            found = around.compare(table.groups[number], rivals)
            columns[:, table.starts[number] + 1 + rows] = found.T
    return dict(zip(description_features.bounds, columns[:, table.candidate_rows], strict=True))


class _Surroundings:
    def __init__(self, passage: Passage, encoder: Encoder | None) -> None:
        self._passage = passage
        self._encoder = encoder
        self._stems = [word[:_STEM] for word in passage.words]
        self._counts = Counter(self._stems)

    def compare(self, group: MentionGroup, matches: Sequence[Match]) -> Floats:
        """The three features of each rival. Only words that tell the rivals apart count."""
        rivals = [match.entity for match in matches]
        passage, near = self._passage, set()
        for start, stop in group.spans:
            first, last = passage.words_before[start], passage.words_before[stop]
            near.update(self._stems[max(first - _WINDOW, 0) : last + _WINDOW])
        own = {word[:_STEM] for word in group.key.split(" ")}
        described = [_stems(rival.description) - own for rival in rivals]
        shared_by = Counter(stem for stems in described for stem in stems)
        rows = np.zeros((len(rivals), 3), np.float32)
        for row, stems in zip(rows, described, strict=True):
            for stem in stems & self._counts.keys():
                telling = (1 - shared_by[stem] / len(rivals)) * min(len(stem.encode()) / _STEM, 1)
                row[int(stem not in near)] += telling / (1 + self._counts[stem] // 6)
            row /= np.sqrt(max(len(stems) / 6, 1))
        rows = np.log1p(rows)
        # Embedding is slow, so it is kept for namesakes that no hierarchy can tell apart.
        namesakes = group.key == matches[0].key == matches[1].key and not any(
            match.form or match.entity.parents for match in matches
        )
        if self._encoder and namesakes:
            start, stop = group.spans[0]
            around = passage.surface(max(start - _WINDOW, 0), min(stop + _WINDOW, len(passage)))
            texts = [rival.description[:_EMBEDDED_CHARACTERS] for rival in rivals]
            vectors = self._encoder.encode_cached([around, *texts])
            cosines, present = vectors[1:] @ vectors[0], np.array(list(map(bool, texts)))
            rows[present, 2] = cosines[present] - cosines[present].mean()
        return rows
