"""Says in a line why a candidate is offered."""

from collections.abc import Iterator
from functools import cached_property

from rapidfuzz.distance import Indel

from kb.entity import Entity, Match, NameForm, NameKind
from recommender.documents import Candidate
from recommender.linking.annotation_stats import quoted
from recommender.linking.arrays import Floats
from recommender.linking.ranking.table import CandidateFeatures

_ALIKE = 0.65
_LIKELY = 0.4
_KINDS = {
    NameKind.LABEL: "label",
    NameKind.EXACT: "alias",
    NameKind.BROAD: "broad synonym",
    NameKind.NARROW: "narrow synonym",
    NameKind.RELATED: "related synonym",
    NameKind.FORMER: "former name",
}
_TOLD = (
    "shortens",
    "embedding_cosine",
    "correspondent",
    "named_elsewhere",
    "description_near",
    "later_than_text",
)
_FORMS = {NameForm.FAMILY: "the surname in", NameForm.GIVEN: "a first name in"}


class Explainer:
    def __init__(self, table: CandidateFeatures, probabilities: Floats) -> None:
        self._table = table
        self._probabilities = probabilities
        self._values = table.features[:, [table.columns.index[name] for name in _TOLD]]

    def candidate(self, group: int, row: int, score: float) -> Candidate:
        table = self._table
        match = table.matches[group][row]
        values = self._values[table.starts[group] + 1 + row].tolist()
        value = dict(zip(_TOLD, values, strict=True))
        reasons = [*self._by_name(group, match, value), *self._by_context(group, match, value)]
        entity, why = match.entity, "; ".join(reasons)
        iri, label, description = entity.iri, entity.label, entity.description
        return Candidate(iri, label, description, score, why, entity.type_label, entity.years)

    def _by_name(self, number: int, match: Match, value: dict[str, float]) -> Iterator[str]:
        table, iri = self._table, match.entity.iri
        group, history = table.groups[number], table.context.history
        if abbreviated := group.abbreviated and not group.typed:
            yield f"{quoted(group.surface)} stands for {quoted(group.text)}"
        near = table.neighbours[number].get(iri)
        keys = (group.key, group.written_key, *([near.key] if near else []))
        if linked := next((key for key in keys if iri in history.stats.links(key)), None):
            yield history.stats.used_before("linked", iri, linked)
        name = f"the {_KINDS[match.kind]} {quoted(match.name)}"
        spelling = Indel.normalized_similarity(group.key, match.key)
        if iri in history.unknown_ids:
            yield "not in the knowledge base"
        elif match.form in _FORMS and spelling >= _ALIKE:
            yield f"{'matches' if spelling == 1 else 'spelt like'} {_FORMS[match.form]} {name}"
        elif spelling == 1:
            yield f"matches {name}"
        elif value["shortens"]:
            yield f"could be short for {quoted(match.entity.label)}"
        elif f" {group.key} " in f" {match.key} ":
            yield f"part of {name}"
        elif spelling >= _ALIKE:
            yield f"spelt like {name}"
        elif not (abbreviated or linked) and value["embedding_cosine"] > 0.5:
            yield f"close in meaning to {name}"
        elif not (abbreviated or linked):
            yield f"a little like {name}" if spelling > _ALIKE / 2 else "only a guess"

    def _by_context(self, number: int, match: Match, value: dict[str, float]) -> Iterator[str]:
        if value["correspondent"]:
            yield "a correspondent or place of this letter"
        elif value["named_elsewhere"] > _LIKELY:
            yield "named elsewhere in the text"
        elif relation := self._relation(number, match.entity):
            yield relation
        elif value["description_near"] > _LIKELY:
            yield "its description fits the sentence"
        if value["later_than_text"] > 0:
            yield "later than the text"

    def _relation(self, number: int, entity: Entity) -> str | None:
        """To an entity that another mention of the passage probably names."""
        named, children, referrers = self._named
        ways = (
            ("belongs to {}", named, entity.parents),
            ("related to {}", named, entity.related),
            ("related to {}", referrers, [entity.iri]),
            ("includes {}", children, [entity.iri]),
            ("beside {} in the hierarchy", children, entity.parents),
        )
        for words, found, iris in ways:
            for group, other in (pair for iri in iris for pair in found.get(iri, ())):
                if group != number and other.iri != entity.iri:
                    return f"{words.format(quoted(other.label))}, which the text names"
        return None

    @cached_property
    def _named(self) -> list[dict[str, list[tuple[int, Entity]]]]:
        """Each likely entity with its group: by its IRI, by its parents and by its relations."""
        found: list[dict[str, list[tuple[int, Entity]]]] = [{}, {}, {}]
        for number, _, entity in self._table.likely(self._probabilities, _LIKELY):
            ways = [entity.iri], entity.parents, entity.related
            for by_iri, iris in zip(found, ways, strict=True):
                for iri in iris:
                    by_iri.setdefault(iri, []).append((number, entity))
        return found
