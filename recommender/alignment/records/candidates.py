"""The pairs worth weighing."""

import numpy as np

from kb.vocabulary import expand
from recommender.alignment.graphs import Graph, Graphs
from recommender.alignment.matching import Matching
from recommender.alignment.pairs import distinct_pairs, listed_pairs
from recommender.alignment.records.fields import parts_of_names
from recommender.alignment.records.names import Names
from recommender.alignment.records.terms import Vectors, count_terms
from recommender.alignment.records.texts import Texts

_SHORTLIST = 6
_PROPERTIES = {
    expand(name): kind
    for kind, name in enumerate(["owl:ObjectProperty", "owl:DatatypeProperty", "rdf:Property"], 1)
}


class Candidates:
    """Pairs with similar names, and pairs that share rare words or values in any field."""

    def __init__(self, graphs: Graphs) -> None:
        self.sizes = np.array([len(graph) for graph in graphs])
        self.texts = [Texts(graph) for graph in graphs]
        records = Vectors([count_terms(side.terms()) for side in self.texts])
        similar = distinct_pairs(
            listed_pairs([records.shortlist(side, _SHORTLIST) for side in (0, 1)])
        )
        if self.texts[0].keys or self.texts[1].keys:
            anchors = Matching(similar, records.cosines(similar), False).inferred(0.3).pairs
            for side, field in list(parts_of_names(self.texts, anchors)):
                self.texts[side].extend_names(field)
        self.names = Names(self.texts)
        pairs = distinct_pairs(np.concatenate([similar, self.names.shortlisted()]))
        own, other = (_property_kinds(graph)[pairs[:, s]] for s, graph in enumerate(graphs))
        pairs = pairs[(own == other) | ((own * other > 0) & (np.maximum(own, other) == 3))]
        self.pairs = self.names.pair_up(pairs)
        self.record_cosines = records.cosines(pairs)


def _property_kinds(graph: Graph) -> np.ndarray:
    """0 for what is no property. A property matches only a property of its own kind."""
    kinds = {
        types: min((_PROPERTIES[each] for each in types if each in _PROPERTIES), default=0)
        for types in {record.types for record in graph.records}
    }
    return np.array([kinds[record.types] for record in graph.records])
