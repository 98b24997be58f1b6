"""Draws a simulation's learning curves."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kb.plumbing import replacing
from recommender.evaluation.simulation import NOT_FOUND, PHASES, Curve

_TITLE = "Linkwright learning curves"
_WINDOW = 5
# Okabe and Ito's colours, which stay apart for the colour-blind. Dashes do so in print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_PHASE_COLOURS = ("#d9dee4", "#93a1b0", "#46566a", "#8c1d18")


def draw_curves(curves: Mapping[str, Curve], path: Path) -> None:
    """The suffix of `path` chooses the format."""
    figure = Figure(figsize=(13, 4.4), layout="constrained")
    at_1, at_5, phases = figure.subplots(1, 3, width_ratios=(4, 4, 3))
    _draw_accuracy(at_1, curves, 1)
    _draw_accuracy(at_5, curves, 5)
    at_1.set_ylabel(f"Share of links\n(dots: batches; lines: mean of the last {_WINDOW})")
    _draw_phases(phases, curves)
    for axes in (at_1, at_5, phases):
        axes.spines[["top", "right"]].set_visible(False)
    for axes, place in ((at_1, "left"), (phases, "right")):
        handles = axes.get_legend_handles_labels()
        figure.legend(*handles, loc=f"outside lower {place}", ncols=5, frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130, metadata={"Title": _TITLE})


def is_our_plot(path: Path) -> bool:
    return _TITLE.encode() in path.read_bytes()


def _draw_accuracy(axes: Any, curves: Mapping[str, Curve], rank: int) -> None:
    for (name, curve), colour, dashes in zip(curves.items(), _COLOURS, _DASHES, strict=False):
        learnt, sizes, shares = np.array(
            [(b.learnt, b.links, getattr(b, f"accuracy_at_{rank}")) for b in curve.batches]
        ).T
        right, asked = (
            np.convolve(values, np.ones(_WINDOW))[: len(sizes)]
            for values in (shares * sizes, sizes)
        )
        axes.plot(learnt, shares, ".", color=colour, alpha=0.35)
        axes.plot(learnt, right / asked, color=colour, linestyle=dashes, linewidth=2, label=name)
    axes.set(title=f"Accuracy at {rank}, before typing", xlabel="Links annotated", ylim=(0, 1.02))
    axes.set_xlim(left=0)
    axes.grid(axis="y", alpha=0.3)


def _draw_phases(axes: Any, curves: Mapping[str, Curve]) -> None:
    left = np.zeros(len(curves))
    for phase, colour in zip((*PHASES, NOT_FOUND), _PHASE_COLOURS, strict=True):
        shares = [curve.overall.phases[phase] for curve in curves.values()]
        axes.barh(list(curves), shares, 0.6, left, color=colour, label=phase)
        left += shares
    axes.set(title="The search that found the entity", xlabel="Share of links", xlim=(0, 1))
    axes.set_ylim(max(len(curves), 3) - 0.5, -0.5)
