"""The `auto` aligner: records first, then propagation where the triples bear its links out."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array

from kb.vocabulary import BROADER, BUILT_IN, SUBCLASS
from recommender.alignment.adjacency import adjacency
from recommender.alignment.graphs import Graph, Graphs, Record
from recommender.alignment.labels import Labels
from recommender.alignment.matching import Matching
from recommender.alignment.pairs import pair_keys
from recommender.alignment.propagation.aligner import Propagation
from recommender.alignment.propagation.hints import Hints
from recommender.alignment.propagation.scorer import Scorer
from recommender.alignment.records.model import RecordModel

# From this many neighbours a node, they can tell nodes apart.
_LEAST_DEGREE = 3
# The share of sure links whose nodes must have two matched neighbours in common.
_BORNE_OUT = 0.15
_SURE = 0.9
_FEW = 10


class Model:
    def __init__(self, graphs: Graphs, prior: Scorer | None = None) -> None:
        self._graphs = graphs
        described = all(any(r.names or r.fields for r in graph.records) for graph in graphs)
        self._records = RecordModel(graphs, prior) if described else None

    def on(self, graphs: Graphs) -> "Model":
        """For the same nodes and records, with other triples to propagate along."""
        changed = copy(self)
        changed.propagation = Propagation(graphs)
        return changed

    def fit(self, labels: Labels, progress: Callable[[str], None]) -> Matching:
        if self._records and not self.propagates(labels):
            return self._records.fit(labels)
        matching = self.propagation.fit(labels, progress, self.hints(labels))
        return replace(matching, fields=self._records.draft.fields if self._records else ())

    def propagates(self, labels: Labels) -> bool:
        """Whether the triples have more to say than the records."""
        if not self._records:
            return True
        if not all(len(graph.triples) for graph in self._graphs):
            return False
        if self._records.overlooked(labels) > 3:
            return True
        if not self._dense:
            return False
        if len(self._sure) < _FEW or self._misled(labels):
            return True
        # Two works by the same authors have the same neighbours, and propagation would pair them.
        # So records that have more than names keep the lead, until labels show that they fail.
        draft = self._records.draft
        unlisted = (
            len(labels.matches) - np.isin(pair_keys(draft.pairs), pair_keys(labels.matches)).sum()
        )
        failing = bool(unlisted > _FEW + len(labels.matches) / 2)
        return self._borne_out and (failing or not draft.fields)

    def hints(self, labels: Labels) -> Hints | None:
        if not self._records or (not self._borne_out and self._misled(labels)):
            return None
        draft = self._records.draft
        return Hints(self._graphs, draft.pairs, draft.evidence, draft.named.cosines)

    @cached_property
    def propagation(self) -> Propagation:
        return Propagation(self._graphs)

    @cached_property
    def _sure(self) -> np.ndarray:
        assert self._records
        return self._records.draft.pairs[self._records.draft.beliefs > _SURE]

    @cached_property
    def _dense(self) -> bool:
        """Ontologies and thesauri never are: siblings in a hierarchy have the same neighbours."""

        def is_dense(graph: Graph) -> bool:
            counts = np.bincount(graph.triples[:, 1], minlength=len(graph.relations))
            of = dict(zip(graph.relations, counts.tolist(), strict=True))
            own = sum(count for name, count in of.items() if not name.startswith(BUILT_IN))
            hierarchy = of.get(BROADER, 0) + of.get(SUBCLASS, 0)
            return 2 * own >= _LEAST_DEGREE * len(graph) and 2 * hierarchy < len(graph)

        return all(map(is_dense, self._graphs))

    @cached_property
    def _borne_out(self) -> bool:
        links, size = adjacency(self._graphs), len(self._graphs[0])
        sample = self._sure[:: len(self._sure) // 2000 + 1]
        ends = self._sure[:, 0], self._sure[:, 1] + size
        partners = csr_array((np.ones(len(self._sure)), ends), links.shape)
        shared = ((links[sample[:, 0]] @ partners) * links[sample[:, 1] + size]).sum(axis=1)
        return bool((shared >= 2).sum() > _BORNE_OUT * len(sample))

    def _misled(self, labels: Labels) -> bool:
        """Whether the confirmed matches overturn nearly all of the sure links that they touch."""
        touched = np.isin(self._sure[:, 0], labels.matches[:, 0]).sum()
        upheld = np.isin(pair_keys(self._sure), pair_keys(labels.matches)).sum()
        return bool(touched > _FEW + 5 * upheld)


@cache
def load_kernels() -> None:
    """Aligns a toy, which compiles every inner loop or reads it from the cache."""
    toy = Graph.from_triples([("a", "to", "b")], {"a": Record(("a", "b"))})
    Model((toy, toy)).propagation.fit(Labels(np.array([[0, 0]])))
