import numpy as np
import pytest

from recommender.alignment.graphs import SIDES, Graph
from recommender.alignment.labels import Label, Labels
from recommender.alignment.matching import Matching
from recommender.alignment.strategies import DROPOUT_SCORES, STRATEGIES
from recommender.alignment.task import Task
from recommender.evaluation.alignment import Oracle, hits_at_1, simulate_labelling
from tests.alignment.support import generated


@pytest.fixture(scope="module")
def begun():
    graphs, matches = generated(60, exclusive=0.3)
    task, oracle = Task(graphs), Oracle(graphs, Labels(matches), Labels(matches[:5]), Labels(), 0)
    return task, oracle.answer(task.rank(Labels(), "random", 20, pool=oracle.pool))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_ranks_the_unlabelled_pool_repeatably(begun, strategy):
    task, labels = begun
    pool = {side: graph.nodes[::2] for side, graph in zip(SIDES, task.graphs, strict=True)}
    answered = {node for label in labels.named(task.graphs) for node in label}
    ranked = task.rank(labels, strategy, 1000, 7, pool)
    assert sorted(each.node for each in ranked) == sorted(
        {*pool["left"], *pool["right"]} - answered
    )
    assert all(each.reason.endswith(".") for each in ranked)
    assert np.all(np.diff([each.score for each in ranked]) <= 1e-4)
    assert task.rank(labels, strategy, 3, 7, pool) == ranked[:3]


@pytest.mark.parametrize("measure", DROPOUT_SCORES)
def test_certainty_reverses_the_order(begun, measure):
    task, labels = begun
    unsure, sure = (task.rank(labels, name, 1000) for name in (measure, f"certainty-{measure}"))
    assert {each.node: each.score for each in unsure} == {each.node: -each.score for each in sure}
    assert unsure[0].score > unsure[-1].score


@pytest.mark.parametrize("strategy", ["auto", "learning"])
def test_no_model_learns_from_the_pool(begun, strategy):
    task, labels = begun
    best = task.rank(labels, strategy, 1)[0]
    assert task.rank(labels, strategy, 1, pool={best.side: [best.node]}) == [best]


@pytest.mark.parametrize(
    ("strategy", "node", "score"),
    [
        ("degree", "c", 3),
        ("betweenness", "c", 5 / 6),
        ("closeness", "c", 0.8),
        ("harmonic", "c", 0.875),
    ],
)
def test_centralities_of_a_fork(strategy, node, score):
    fork = Graph.from_triples([(h, "to", t) for h, t in ("ab", "bc", "cd", "ce")])
    best = Task((fork, fork)).rank(Labels(), strategy, 1)[0]
    assert (best.node, best.score) == (node, pytest.approx(score))


def test_sampled_betweenness_agrees_with_the_exact(monkeypatch):
    graphs, _ = generated(1200, degree=4)
    sampled = Task(graphs).rank(Labels(), "betweenness", 20)
    monkeypatch.setattr("recommender.alignment.strategies.centrality.EXACT_UP_TO", 5000)
    exact = Task(graphs).rank(Labels(), "betweenness", 20)
    assert len({each.node for each in sampled} & {each.node for each in exact}) >= 15


def test_vertex_cover_does_not_count_a_link_twice():
    edges = ["ab", "ac", "ad", "ae", "bc", "bd", "xy", "xz", "xw"]
    graphs = (
        Graph.from_triples([(h, "to", t) for h, t in edges]),
        Graph.from_triples([], {"n": "n"}),
    )
    ranked = Task(graphs).rank(Labels(), "vertex-cover", 3)
    assert [(each.node, each.score) for each in ranked] == [("a", 4), ("x", 3), ("b", 2)]


def test_auto_first_asks_about_the_part_that_no_label_reaches():
    chain = [(f"n{n}", f"r{n % 3}", f"n{n + step}") for n in range(60) for step in (1, 2)]
    island = [("hub", f"r{n}", f"leaf{n}") for n in range(3)]
    graphs = (Graph.from_triples(chain + island),) * 2
    labels = Labels.locate([Label(f"n{n}", f"n{n}") for n in range(0, 60, 2)], graphs)
    assert Task(graphs).rank(labels, limit=1)[0].node == "hub"


def test_hits_count_ties_as_misses_and_tell_test_nodes_from_others():
    pairs = np.array([[0, 0], [0, 9], [1, 1], [1, 0]])
    matching = Matching(pairs, np.array([0.3, 0.6, 0.2, 0.2], np.float32))
    assert hits_at_1(matching, Labels(np.array([[0, 0], [1, 1]]))) == (0.75, 0.5)


def test_a_simulation_learns_without_seeing_the_test_links():
    graphs, matches = generated(200)
    oracle = Oracle(graphs, Labels(matches), 0.7, Labels(), 0)
    curve = simulate_labelling(Task(graphs), oracle, "auto", 30, 15)
    assert curve.queries == [0, 15, 30]
    assert curve.hits_at_1[0] == 0 and curve.hits_at_1[-1] > 0.9
    assert curve.area == pytest.approx(curve.hits_at_1[1] / 2 + curve.hits_at_1[2] / 4)
    hidden = {node for label in oracle.test.named(graphs) for node in label}
    assert not hidden & {*oracle.pool["left"], *oracle.pool["right"]}
