"""Groups a passage's spans by their text, since each distinct string is linked once."""

from collections.abc import Container, Iterable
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
    drawn: bool = False
    """Whether an annotator is waiting for its candidates."""
    span_type: str = ""
    probability: float = 1.0
    """That it is a mention at all."""
    resembles: str = ""
    """An earlier annotation's key that the detector found this to be a variant of."""

    @property
    def is_common_noun(self) -> bool:
        return self.text.rpartition(" ")[2].islower()

    @property
    def abbreviated(self) -> bool:
        return self.key != self.written_key


def group_mentions(
    passage: Passage, spans: Iterable[Span], drawn: Container[Span] = (), typed: bool = True
) -> list[MentionGroup]:
    """A drawn span has its type and, with `typed`, is searched for by its typed query."""
    groups: dict[tuple[str, str, str], MentionGroup] = {}
    for span in spans:
        surface, key, query, span_type = passage.surface(*span), passage.key(*span), "", ""
        if is_drawn := span in drawn:
            query = passage.document.queries.get(passage.offsets(*span), "") if typed else ""
            span_type = passage.span_types.get(span, "")
        same = (
            (key if len(key) > _CASE_MATTERS and surface.isascii() else surface),
            query,
            span_type,
        )
        if (group := groups.get(same)) is None:
            text = query if query and query != surface else _spelt_out(passage, span, surface)
            expanded = key if text == surface else name_key(text)
            group = MentionGroup(surface, key, text, expanded, [], query, span_type=span_type)
            groups[same] = group
        group.spans.append(span)
        group.drawn |= is_drawn
    return list(groups.values())


def _spelt_out(passage: Passage, span: Span, surface: str) -> str:
    if not (long_forms := passage.abbreviations):
        return surface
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
