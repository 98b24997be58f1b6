"""Suggestions for a document that takes longer than an annotator can wait, a part at a time."""

import time
from collections.abc import Callable
from contextlib import suppress

from recommender.documents import Document, Mention, PartialResult
from recommender.errors import Unavailable
from recommender.storage.partial_results import PartialResults, Progress


def resume(
    stored: PartialResults,
    document: Document,
    suggest: Callable[..., PartialResult],
    deadline: float,
) -> PartialResult:
    """Goes on where the last call stopped. `suggest` takes `start` or `detect`.

    Once at the end it begins again, so that every part comes to reflect what has been learnt.
    """
    length = len(document.text)
    earlier = stored.load()
    progress = earlier or Progress()
    # The annotator waits for these most, wherever they are.
    drawn = suggest(detect=False).mentions if earlier else []
    progress.mentions = _still_open(progress.mentions, document)
    while True:
        start = progress.cursor
        found = suggest(start=start)
        if (start, found.reached) == (0, length):
            if earlier:
                with suppress(Unavailable):
                    stored.discard()
            return found
        kept = [m for m in progress.mentions if not start <= m.begin < found.reached]
        covered = max(progress.covered, found.reached)
        progress = Progress(_merged(kept, found.mentions), found.reached % length, covered)
        if progress.cursor or start == 0 or time.monotonic() > deadline:
            break
    with suppress(Unavailable):  # A full disk is no reason to withhold the suggestions.
        stored.save(progress)
    return PartialResult(_merged(progress.mentions, drawn), progress.covered)


def _still_open(mentions: list[Mention], document: Document) -> list[Mention]:
    linked = {(a.begin, a.end) for a in document.annotations if a.labels}
    return [mention for mention in mentions if (mention.begin, mention.end) not in linked]


def _merged(older: list[Mention], newer: list[Mention]) -> list[Mention]:
    return sorted({(m.begin, m.end): m for m in older + newer}.values())
