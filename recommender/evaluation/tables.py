"""Reports as text, in tables that read well in a terminal and are Markdown too."""

from collections.abc import Iterator, Mapping, Sequence

from recommender.evaluation.comparison import Report, Result
from recommender.evaluation.scores import SURE, Error
from recommender.evaluation.simulation import NOT_FOUND, PHASES, Curve

_FEATURES_SHOWN = 10
_LONGEST_TEXT = 40
FIGURES = {
    "span precision": "span_precision",
    "span recall": "span_recall",
    "span F1": "span_f1",
    "link precision": "link_precision",
    "link recall": "link_recall",
    "link F1": "link_f1",
    "link F1, 95% interval": "link_f1_interval",
    "accuracy at 1": "accuracy_at_1",
    "accuracy at 5": "accuracy_at_5",
    "candidate recall": "candidate_recall",
    f"link precision from score {SURE}": "sure_precision",
    f"link recall from score {SURE}": "sure_recall",
    "calibration error": "calibration_error",
}


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [list(map(_cell, row)) for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, tuple):
        return "{:.2f}-{:.2f}".format(*value)
    # A document's text must neither break the table nor steer the terminal.
    text = "-" if value is None else str(value)
    return "".join(c if c.isprintable() else " " for c in text).replace("|", r"\|")


def describe_report(report: Report) -> str:
    """Every method's figures, each fitted ranker's features, and the first method's details."""
    results = report.results.values()
    rows: list[list[object]] = [
        [title, *(getattr(result.figures, name) for result in results)]
        for title, name in FIGURES.items()
    ]
    rows.append(["time to fit", *(f"{result.fit_seconds:.1f} s" for result in results)])
    rows.append(["time per document", *(f"{r.predict_seconds * 1000:.0f} ms" for r in results)])
    blocks = [
        f"{report.protocol}. Scored: documents {report.documents:,}, mentions {report.mentions:,},"
        f" links {report.links:,}.",
        *(f"Note: {note}" for note in report.notes),
        table(["", *report.results], rows),
    ]
    for name, result in report.results.items():
        if result.importance:
            features = list(result.importance.items())[:_FEATURES_SHOWN]
            blocks += [f"Feature importance ({name})", table(["feature", "share"], features)]
    blocks += _details(*next(iter(report.results.items())))
    return "\n\n".join(blocks)


def _details(name: str, result: Result) -> Iterator[str]:
    if result.calibration:
        yield f"Calibration ({name})"
        yield table(
            ["score from", "links", "mean score", "right"],
            [(f"{b.lowest:.1f}", b.links, b.mean_score, b.precision) for b in result.calibration],
        )
    if result.commonest_errors:
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in result.error_counts.items())
        yield f"Commonest errors ({name}). In all: {kinds}."
        header = ["times", "kind", "text", "suggested", "annotated", "first in"]
        yield table(header, [_error_row(e, result.names) for e in result.commonest_errors])


def _error_row(error: Error, names: Mapping[str, str]) -> list[object]:
    labels = error.suggested, error.expected
    named = [label and names.get(label, label) for label in labels]
    texts = (error.text, *(labels if named[0] == named[1] else named), error.document)
    return [error.count, error.kind, *(text and _shortened(text) for text in texts)]


def _shortened(text: str) -> str:
    """From the middle, since it is their ends that tell IRIs apart."""
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}...{text[3 - half :]}"


def describe_curves(curves: Mapping[str, Curve]) -> str:
    overall = [curve.overall for curve in curves.values()]
    rows: list[list[object]] = [
        ["accuracy at 1", *(one.accuracy_at_1 for one in overall)],
        ["accuracy at 5", *(one.accuracy_at_5 for one in overall)],
        ["accuracy at 1 after searching", *(one.searched_accuracy_at_1 for one in overall)],
        ["accuracy at 5 after searching", *(one.searched_accuracy_at_5 for one in overall)],
        *([f"found by {phase}", *(one.phases[phase] for one in overall)] for phase in PHASES),
        [NOT_FOUND, *(one.phases[NOT_FOUND] for one in overall)],
    ]
    batches = next(iter(curves.values())).batches
    return (
        f"Seeded with {batches[0].learnt} links. Scored: links {overall[0].links:,},"
        f" batches {len(batches):,}.\n\n{table(['', *curves], rows)}"
    )
