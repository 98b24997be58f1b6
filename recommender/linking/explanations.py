"""Says in a line why a candidate is offered."""

from kb.entity import Match
from recommender.linking import coherence
from recommender.linking.experience import Neighbours
from recommender.linking.memory import Memory
from recommender.linking.questions import Question
from recommender.linking.ranking import INDEX

_QUOTED = 60


def _quote(text: str) -> str:
    line = " ".join(text.split())
    return f"'{line}'" if len(line) <= _QUOTED else f"'{line[: _QUOTED - 1]}…'"


def times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def used_before(verb: str, label: str, key: str, memory: Memory) -> str:
    return f"{verb} {times(memory.links(key)[label])} before as {_quote(memory.surface(key))}"


def explain(
    question: Question, match: Match, row: list[float], neighbours: Neighbours, memory: Memory
) -> str:
    iri, reasons = match.entity.iri, []
    if question.abbreviated and not question.typed:
        reasons.append(f"{_quote(question.surface)} stands for {_quote(question.text)}")
    similar = [neighbours[iri][0]] if iri in neighbours else []
    for key in (question.key, question.written_key, *similar):
        if iri in memory.links(key):
            reasons.append(used_before("linked", iri, key, memory))
            break
    name = f"the {'label' if match.preferred else 'alias'} {_quote(match.name)}"
    if row[INDEX["exact"]]:
        reasons.append(f"matches {name}")
    elif row[INDEX["meaning"]] > row[INDEX["spelling"]] + 0.1:
        reasons.append(f"close in meaning to {name}")
    elif row[INDEX["spelling"]] > 0.5 or not reasons:
        reasons.append(f"spelt like {name}")
    if row[INDEX["named_elsewhere"]] > 0.4:
        reasons.append("named elsewhere in the text")
    elif any(row[INDEX[c]] > 0.3 for c in coherence.COLUMNS if c != "cousin_named"):
        reasons.append("related to other entities in the text")
    return "; ".join(reasons)
