"""Groups a passage's spans by their text, since each distinct string is linked once."""

from collections.abc import Iterable
from dataclasses import dataclass

from kb.names import name_key
from recommender.linking.text.passages import Passage, Span

_CASE_MATTERS = 4
"""Up to this length, as in "US" and "us"."""


@dataclass
class MentionGroup:
    """Which entity does this string mean in this passage?"""

    surface: str
    written_key: str
    text: str
    """With the abbreviations that the document defines spelt out."""
    key: str
    spans: list[Span]
    typed: str
    """What the annotator typed into the search box, if anything."""
    resembles: str = ""
    """An earlier annotation's key that the automaton found this to be a variant of."""

    @property
    def abbreviated(self) -> bool:
        return self.key != self.written_key


def group_mentions(
    passage: Passage, spans: Iterable[Span], typed: bool = False
) -> list[MentionGroup]:
    """With `typed`, a span's typed query is searched for in place of its text."""
    groups: dict[tuple[str, str], MentionGroup] = {}
    for span in spans:
        surface, key = passage.surface(*span), passage.key(*span)
        query = passage.queries.get(passage.offsets(*span), "") if typed else ""
        same = (key if len(key) > _CASE_MATTERS else surface), query
        if same not in groups:
            text = query if query and query != surface else _spelt_out(passage, span, surface)
            expanded = key if text == surface else name_key(text)
            groups[same] = MentionGroup(surface, key, text, expanded, [], query)
        groups[same].spans.append(span)
    return list(groups.values())


def _spelt_out(passage: Passage, span: Span, surface: str) -> str:
    long_forms = passage.abbreviations
    if surface in long_forms:
        surface, forms = long_forms[surface], long_forms[surface].split()
    else:
        forms = passage.forms[slice(*span)]
    if long_forms.keys().isdisjoint(forms):
        return surface
    # "myotonic dystrophy (DM) gene" holds its long form already.
    spelt = [long_forms.get(form, form) for form in forms]
    kept = [s for s, form in zip(spelt, forms, strict=True) if s == form or s not in surface]
    return " ".join(kept) or surface
