"""The paper's strategies that read only the graphs and the answers."""

import heapq

import numpy as np
from scipy.sparse import csr_array

from kb.wording import counted
from recommender.alignment.strategies.choices import Choice, Question, highest

# Cross-validation needs this many answers of each kind.
_FOLDS = 3


def at_random(question: Question, reason: str = "Chosen at random.") -> list[Choice]:
    return highest(question, question.random.random(question.size), lambda _: reason)


def most_central(question: Question, name: str, values: np.ndarray) -> list[Choice]:
    if name == "degree":
        return highest(question, values, lambda node: f"Has {counted(values[node], 'neighbour')}.")
    return highest(question, values, lambda node: f"Its {name} centrality is {values[node]:.3g}.")


def vertex_cover(question: Question, links: csr_array) -> list[Choice]:
    """A node's weight is its number of links that no answered or chosen node covers."""
    uncovered = np.ones(links.shape[0], np.float32)
    uncovered[question.matched] = uncovered[question.exclusive] = 0
    weights = links @ uncovered
    nodes = question.random.permutation(question.askable)
    heap = list(zip((-weights[nodes]).tolist(), range(len(nodes)), nodes.tolist(), strict=True))
    heapq.heapify(heap)
    choices: list[Choice] = []
    while heap and len(choices) < question.limit:
        negated, tie, node = heapq.heappop(heap)
        weight = float(weights[node])
        if weight < -negated:
            heapq.heappush(heap, (-weight, tie, node))
            continue
        choices.append(Choice(node, weight, f"Covers {counted(weight, 'link')} not yet covered."))
        weights[links.indices[links.indptr[node] : links.indptr[node + 1]]] -= 1
    return choices


def learning(question: Question, centralities: np.ndarray) -> list[Choice]:
    """Ranks by the classifier that best tells matched from exclusive nodes in cross-validation."""
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import quantile_transform

    if min(len(question.matched), len(question.exclusive)) < _FOLDS:
        reason = f"Chosen at random, until {_FOLDS} matched and {_FOLDS} exclusive nodes are known."
        return at_random(question, reason)
    features = quantile_transform(
        centralities, n_quantiles=min(200, len(centralities)), random_state=0
    )
    known = features[np.concatenate([question.matched, question.exclusive])]
    has_partner = np.arange(len(known)) < len(question.matched)
    families = {
        "logistic regression": LogisticRegression(),
        "nearest neighbours": KNeighborsClassifier(int(np.sqrt(len(known)))),
        "a random forest": RandomForestClassifier(30, min_samples_leaf=5, random_state=0),
        "boosted trees": HistGradientBoostingClassifier(max_iter=30, max_depth=3, random_state=0),
    }

    def quality(family: str) -> float:
        scores = cross_val_score(families[family], known, has_partner, cv=_FOLDS, scoring="roc_auc")
        return scores.mean()

    best = max(families, key=quality)
    chances = families[best].fit(known, has_partner).predict_proba(features)[:, 1]
    return highest(
        question, chances, lambda node: f"{chances[node]:.0%} likely to have a partner, by {best}."
    )
