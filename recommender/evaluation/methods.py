"""The names by which commands choose methods."""

from collections.abc import Sequence

from recommender.errors import InvalidInput
from recommender.linking.method import DETECTORS, RANKERS, Method

PAPER_METHODS = {
    "string": Method("string", "most-frequent"),
    "levenshtein-1": Method("levenshtein-1", "most-frequent"),
    "levenshtein-2": Method("levenshtein-2", "most-frequent"),
    "ranksvm": Method("levenshtein-1", "ranksvm"),
    "ranknet": Method("levenshtein-1", "ranknet"),
    "lightgbm": Method("levenshtein-1", "lightgbm"),
}


def parse_methods(names: Sequence[str], default: Method, has_kb: bool) -> dict[str, Method]:
    """Each name is `default`, one of the paper's, `DETECTOR+RANKER`, or `all`."""
    known = {"default": default} | PAPER_METHODS
    methods: dict[str, Method] = {}
    for name in _listed(names):
        detector, _, ranker = name.partition("+")
        if name == "all":
            methods |= {n: m for n, m in known.items() if has_kb or not _needs_kb(m)}
        elif name in known:
            methods[name] = known[name]
        elif detector in DETECTORS and ranker in RANKERS:
            methods[name] = Method(detector, ranker)
        else:
            raise InvalidInput(
                f"There is no method '{name}'. Choose from {', '.join(known)} and all, or join a"
                f" detector ({', '.join(DETECTORS)}) and a ranker ({', '.join(RANKERS)}) with '+'."
            )
    for name, method in methods.items():
        if not has_kb and name != "default" and _needs_kb(method):
            raise InvalidInput(f"The method '{name}' needs a knowledge base. Name one with --kb.")
    return methods


def parse_rankers(names: Sequence[str]) -> dict[str, Method]:
    """For spans that are given, so none of these spends time on fitting a detector."""
    chosen = [one for name in _listed(names) for one in (RANKERS if name == "all" else [name])]
    if unknown := [name for name in chosen if name not in RANKERS]:
        choices = ", ".join(RANKERS)
        raise InvalidInput(f"There is no ranker '{unknown[0]}'. Choose from {choices} and all.")
    return {name: Method("string", name) for name in chosen}


def _listed(names: Sequence[str]) -> list[str]:
    typed = names if isinstance(names, str) else ",".join(names)
    return [name.strip() for name in typed.lower().split(",")]


def _needs_kb(method: Method) -> bool:
    return method.detector == "auto" or method.ranker != "most-frequent"
