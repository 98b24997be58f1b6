"""An alignment simulation as a table and as a plot."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from recommender.evaluation.alignment import Curve
from recommender.evaluation.tables import table

_MARKERS = "osD^vP*"


def describe_curves(curves: Mapping[Any, Curve]) -> str:
    header = "strategy", "queries", "matches", "Hits@1", "Hits@1 among all", "area"
    rows = [
        (name, c.queries[-1], c.matches[-1], c.hits_at_1[-1], c.hits_at_1_all[-1], c.area)
        for name, c in curves.items()
    ]
    return table(header, rows)


def draw_curves(curves: Mapping[Any, Curve], path: Path) -> None:
    """The suffix of `path` chooses the format."""
    figure = Figure(figsize=(8.5, 4.6), layout="constrained")
    axes = figure.subplots()
    best_first = sorted(curves.items(), key=lambda item: -item[1].area)
    for (name, curve), marker in zip(best_first, cycle(_MARKERS)):
        label = f"{name} ({curve.area:.3f})"
        axes.plot(curve.queries, curve.hits_at_1, marker=marker, markersize=4, label=label)
    axes.set(xlabel="Queries", ylabel="Hits@1 among test nodes", xlim=(0, None), ylim=(0, None))
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(title="Strategy (area)", loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=130)
