"""An alignment simulation as a table and as a plot."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from kb.plumbing import replacing
from recommender.evaluation.alignment import Curve
from recommender.evaluation.tables import table

_MARKERS = "osD^vP*"


def describe_curves(curves: Mapping[Any, Curve]) -> str:
    header = "strategy", "queries", "matches", "precision", "recall", "F1", "Hits@1"
    rows = []
    for name, c in curves.items():
        columns = c.queries, c.matches, c.precision, c.recall, c.f1, c.hits_at_1, c.hits_at_1_all
        rows.append((name, *(column[-1] for column in columns), c.area))
    return table((*header, "Hits@1 among all", "area"), rows)


def draw_curves(curves: Mapping[Any, Curve], path: Path) -> None:
    """The suffix of `path` chooses the format."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    hits, f1 = figure.subplots(1, 2, sharey=True)
    best_first = sorted(curves.items(), key=lambda item: -item[1].area)
    for (name, curve), marker in zip(best_first, cycle(_MARKERS)):
        label = f"{name} ({curve.area:.3f})"
        hits.plot(curve.queries, curve.hits_at_1, marker=marker, markersize=4, label=label)
        f1.plot(curve.queries, curve.f1, marker=marker, markersize=4)
    for axes, title in ((hits, "Hits@1 among test nodes"), (f1, "F1 of the export")):
        axes.set(xlabel="Queries", title=title, xlim=(0, None))
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(title="Strategy (area under Hits@1)", loc="outside right upper", frameon=False)
    with replacing(path) as draft:
        # A later run knows the file as its own by the title.
        metadata = {"Title": "Linkwright alignment"}
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=130, metadata=metadata)
