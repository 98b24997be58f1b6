"""What is usual in one knowledge base, so that the fixed weights suit any."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import regex

from kb.entity import Entity
from kb.search import KnowledgeBase
from recommender.linking.arrays import Floats

_MIDDLING = 3_000
_SAMPLE = 1_000
_SAMPLED_FROM = 300_000
_QUALIFIER = regex.compile(r"\s*[(,].*", regex.DOTALL)
_LOWER_CASE_WORD = regex.compile(r"(?<![\w'’-])\p{Ll}{5}")


def unqualified(name: str) -> str:
    """The name without what tells it from its namesakes: "Birr" for "Birr, County Offaly"."""
    return _QUALIFIER.sub("", name) if "," in name or "(" in name else name


@dataclass(frozen=True)
class KbStatistics:
    terms: float
    """Near 1 if the names are common nouns, such as diseases; near 0 if they are proper names."""
    qualified: bool
    """Whether many proper names carry a qualifier, which makes a search by spelling miss them."""
    usual_size: float
    usual_names: float
    crowding: float
    """Above 0 in a large knowledge base, where a word often matches some name by chance."""

    @classmethod
    def of(cls, kb: KnowledgeBase) -> "KbStatistics":
        step = 1 + min(kb.key_count(), _SAMPLED_FROM) // _SAMPLE
        found = kb.named(list(islice(kb.keys(), 0, _SAMPLED_FROM, step)), 1)
        matches = [matches[0] for matches in found if matches]
        if not matches:
            return cls(0.0, True, 0.0, 0.0, 0.0)
        lower = np.mean([bool(_LOWER_CASE_WORD.search(unqualified(m.name))) for m in matches])
        terms = float(np.interp(lower, [0.03, 0.07], [0, 1]))
        qualified = np.mean([unqualified(match.name) != match.name for match in matches])
        entities = {match.entity.iri: match.entity for match in matches}.values()
        return cls(
            terms,
            bool(terms < 0.5 and qualified > 0.02),
            float(np.median([np.log1p(e.size) for e in entities if e.size > 0] or [0])),
            float(np.median([np.log(len(e.labels) + len(e.aliases)) for e in entities])),
            float(np.log10(kb.key_count() / _MIDDLING).clip(-1.5, 2)),
        )

    def prominence(self, entities: Sequence[Entity]) -> Floats:
        """Columns: stated size, number of names, references from other entities."""
        raw = [(max(e.size, 0), len(e.labels) + len(e.aliases) - 1, e.references) for e in entities]
        size, names, references = np.log1p(np.array(raw, np.float32).reshape(-1, 3)).T
        size = np.where(size > 0, size - self.usual_size, 0).clip(-8, 8)
        return np.column_stack(
            [size / 2, names - self.usual_names, references / (2 + 4 * self.terms)]
        )
