"""One document from several annotators' versions of the same text."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from recommender.documents import Annotation, Document


def pool(versions: Sequence[Document]) -> Document:
    """Every span that anyone drew, with its commonest link. Ties go to the earlier version.

    Kept apart, the versions would give away each other's labels during training. A rejection
    stands unless somebody chose just that.
    """
    votes: dict[tuple[int, int], Counter[tuple[str, ...]]] = defaultdict(Counter)
    for version in versions:
        stacked: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)
        for begin, end, labels in version.annotations:
            stacked[begin, end] |= dict.fromkeys(labels)
        for span, chosen in stacked.items():
            votes[span][tuple(chosen)] += bool(chosen)
    links = {span: counts.most_common(1)[0][0] for span, counts in sorted(votes.items())}
    rejections = dict.fromkeys(r for version in versions for r in version.rejections)
    return replace(
        versions[0],
        annotations=tuple(Annotation(*span, labels) for span, labels in links.items()),
        span_types=dict(ChainMap(*(dict(version.span_types) for version in versions))),
        rejections=tuple(
            r
            for r in rejections
            if (r.begin, r.end) not in links or (r.label and r.label not in links[r.begin, r.end])
        ),
    )
