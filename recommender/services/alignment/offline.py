"""Aligning from Python and from the commands: the model of the HTTP service, without a server."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kb.plumbing import replacing
from recommender.alignment import sources
from recommender.alignment.explanation import Explanation, explain
from recommender.alignment.formats import FORMATS, FormatName
from recommender.alignment.formats.export import Link, list_links, write_links
from recommender.alignment.formats.labels import read_labels
from recommender.alignment.graphs import SIDES, Graph
from recommender.alignment.labels import Label, Labels, Verdict
from recommender.alignment.matching import Estimate, Matching
from recommender.alignment.selection import Selection, report, select
from recommender.alignment.strategies import STRATEGIES, StrategyName
from recommender.alignment.task import AlignerName, Progress, Ranked, Task
from recommender.errors import InvalidInput
from recommender.services.folders import open_catalog
from recommender.settings import Settings, load_settings

Pairs = Iterable[Sequence[str]]
_FORMATS_BY_SUFFIX = {Path("name" + kind.suffix).suffix: name for name, kind in FORMATS.items()}


class Side:
    """A file, an endpoint's URL or a configured knowledge base's name, and how to read it."""

    def __init__(
        self,
        source: str | Path,
        scope: str | Sequence[str] = (),
        name_fields: str | Sequence[str] = (),
        names: str | Path | None = None,
    ) -> None:
        """`names` is a table of node and name, for a file."""
        self.source, self.names = str(source), Path(names) if names else None
        self.selection = Selection(
            *([t] if isinstance(t, str) else t for t in (scope, name_fields))
        )

    def read(self, settings: Settings) -> Graph:
        name = self.source
        if Path(name).exists() or not ("://" in name or name in settings.knowledge_bases):
            return select(sources.read_file(Path(name), self.names), self.selection)
        if self.names:
            raise InvalidInput("A table of names goes with a file, and not with a knowledge base.")
        if name not in settings.knowledge_bases:
            bases = load_settings(kb=[name]).knowledge_bases
            settings, name = settings.model_copy(update={"knowledge_bases": bases}), [*bases][-1]
        catalog = open_catalog(settings)
        return select(sources.from_knowledge_base(catalog.graph(name)), self.selection)


class Alignment:
    """Two sources, and what has been decided about their nodes. Nodes are given by their ids.

    >>> alignment = Alignment("ours.csv", "theirs.ttl")
    >>> alignment.label(matches=[("p1", "http://example.org/ada")])
    >>> alignment.write("links.sssom.tsv")
    """

    def __init__(
        self,
        left: str | Path | Side,
        right: str | Path | Side,
        *,
        aligner: AlignerName = "auto",
        seed_labels: bool = True,
        structure_only: bool = False,
        remove_exclusives: bool = False,
        progress: Progress = lambda _: None,
        settings: Settings | None = None,
        **options: Any,
    ) -> None:
        """`options` are settings, such as `config`."""
        settings = settings or load_settings(**options)
        one, other = ((s if isinstance(s, Side) else Side(s)).read(settings) for s in (left, right))
        graphs = (one.structure_only(), other.structure_only()) if structure_only else (one, other)
        sources.check_limits(graphs, settings.limits.graph_triples, settings.limits.graph_nodes)
        self.task, self.progress = Task(graphs, aligner, remove_exclusives), progress
        self._decided = Labels()
        self._stated = sources.stated_matches(graphs) if seed_labels else Labels()

    @property
    def labels(self) -> Labels:
        """What people have decided about a node or pair goes before what the files state."""
        stated = self._stated.among(self._decided.unlabelled(self.task.graphs))
        return self._decided | (stated - Labels(self._decided.barred))

    def report(self) -> dict[str, dict[str, Any]]:
        """For each side, what was read and what was left out."""
        return dict(zip(SIDES, map(report, self.task.graphs), strict=True))

    def label(
        self,
        matches: Pairs = (),
        exclusive: Mapping[str, Iterable[str]] | None = None,
        different: Pairs = (),
        broader: Pairs = (),
        narrower: Pairs = (),
    ) -> None:
        """Pairs are (left, right). In `broader`, the right node is the broader one."""
        graphs = self.task.graphs
        alone = [
            Label.exclusive(_side(side), node)
            for side, nodes in (exclusive or {}).items()
            for node in nodes
        ]
        labels = Labels.locate(alone, graphs)
        for verdict, pairs in zip(Verdict, (matches, different, broader, narrower), strict=True):
            labels |= Labels.locate([Label(*pair) for pair in pairs], graphs, verdict)
        self._decide(labels)

    def read_labels(self, path: str | Path, accept_inferred: bool = False) -> list[str]:
        """Takes the labels in a file, and says in sentences what it left out."""
        found = read_labels(Path(path), self.task.graphs, accept_inferred)
        self._decide(found.labels - found.stated)
        self._stated |= found.stated
        return found.notes

    def rank(self, strategy: StrategyName = "auto", limit: int = 50, seed: int = 0) -> list[Ranked]:
        """The nodes to label next, the best first."""
        if strategy not in STRATEGIES:
            raise InvalidInput(
                f"There is no strategy {strategy!r}. Known: {', '.join(STRATEGIES)}."
            )
        return self.task.rank(self.labels, strategy, limit, seed, progress=self.progress)

    def candidates(self, side: str, node: str, limit: int = 5) -> list[tuple[str, float]]:
        """The node's likeliest partners, each with its probability."""
        own, matching = _side(side), self._fit()
        (at,) = self.task.graphs[own].locate([node], side)
        best = matching.where(matching.pairs[:, own] == at).best(own, limit)
        nodes = [self.task.graphs[1 - own].nodes[other] for other in best.pairs[:, 1 - own]]
        return list(zip(nodes, best.scores.tolist(), strict=True))

    def explain(self, left: str, right: str) -> Explanation:
        ((i, j),) = Labels.locate([Label(left, right)], self.task.graphs).matches
        return explain(self.task.graphs, self._fit(), i, j)

    def estimate(self, threshold: float | None = None) -> Estimate:
        """Of the precision and recall of `links`."""
        return self._fit().estimate(self.labels, threshold)

    def links(self, threshold: float | None = None) -> list[Link]:
        """The labels, then the inferred links. The default threshold aims at the best F1."""
        labels, inferred = self.labels, self._fit().inferred(threshold)
        return list_links(self.task.graphs, labels, inferred, labels - self._decided)

    def export(
        self, format: FormatName = "csv", threshold: float | None = None, title: str = "links"
    ) -> str:
        if format not in FORMATS:
            raise InvalidInput(f"There is no format {format!r}. Known: {', '.join(FORMATS)}.")
        return "".join(write_links(self.links(threshold), format, title))

    def write(
        self, path: str | Path, format: FormatName | None = None, threshold: float | None = None
    ) -> None:
        """By default the suffix chooses the format: .tsv, .ttl, .rdf, or else CSV."""
        path = Path(path)
        format = format or _FORMATS_BY_SUFFIX.get(path.suffix.lower(), "csv")
        text = self.export(format, threshold, path.stem)
        with replacing(path) as draft:
            draft.write_bytes(text.encode())

    def _decide(self, labels: Labels) -> None:
        (decided := self._decided | labels).check(self.task.graphs)
        self._decided = decided

    def _fit(self) -> Matching:
        return self.task.fit(self.labels, self.progress)


def _side(name: str) -> int:
    if name not in SIDES:
        raise InvalidInput(f"A side is 'left' or 'right', not {name!r}.")
    return SIDES.index(name)
