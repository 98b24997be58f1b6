"""Says in a line why a candidate is offered."""

from rapidfuzz.distance import Indel

from kb.entity import Match
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.candidates.history import Neighbours
from recommender.linking.ranking import coherence
from recommender.linking.ranking.table import INDEX
from recommender.linking.text.mention_groups import MentionGroup

_QUOTED = 60
_ALIKE = 0.65


def _quote(text: str) -> str:
    line = " ".join(text.split())
    return f"'{line}'" if len(line) <= _QUOTED else f"'{line[: _QUOTED - 1]}…'"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def used_before(verb: str, label: str, key: str, stats: AnnotationStats) -> str:
    return f"{verb} {times(stats.links(key)[label])} before as {_quote(stats.surface(key))}"


def explain(
    group: MentionGroup,
    match: Match,
    row: list[float],
    neighbours: Neighbours,
    stats: AnnotationStats,
) -> str:
    iri, reasons = match.entity.iri, []
    if group.abbreviated and not group.typed:
        reasons.append(f"{_quote(group.surface)} stands for {_quote(group.text)}")
    similar = [neighbours[iri].key] if iri in neighbours else []
    for key in (group.key, group.written_key, *similar):
        if iri in stats.links(key):
            reasons.append(used_before("linked", iri, key, stats))
            break
    name = f"the {'label' if match.preferred else 'alias'} {_quote(match.name)}"
    spelling = Indel.normalized_similarity(group.key, match.key)
    if spelling == 1:
        reasons.append(f"matches {name}")
    elif row[INDEX["shortens"]]:
        reasons.append(f"could be short for {_quote(match.entity.label)}")
    elif f" {group.key} " in f" {match.key} ":
        reasons.append(f"part of {name}")
    elif spelling >= _ALIKE:
        reasons.append(f"spelt like {name}")
    elif not reasons and row[INDEX["meaning"]] > 0.5:
        reasons.append(f"close in meaning to {name}")
    elif not reasons:
        reasons.append(f"a little like {name}" if spelling > _ALIKE / 2 else "only a guess")
    if row[INDEX["named_elsewhere"]] > 0.4:
        reasons.append("named elsewhere in the text")
    elif row[INDEX["description_near"]] > 0.4:
        reasons.append("its description fits the sentence")
    elif any(row[INDEX[c]] > 0.3 for c in coherence.COLUMNS if c != "cousin_named"):
        reasons.append("related to other entities in the text")
    return "; ".join(reasons)
