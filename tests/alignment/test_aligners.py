import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommender.alignment.graphs import Graph, Record
from recommender.alignment.labels import NOBODY, Label, Labels
from recommender.alignment.matching import Matching
from recommender.alignment.task import Task
from tests.alignment.support import generated, share_found, word


def renamed(graphs, matches, left, right):
    """Gives the nth match the names left(n) and right(n)."""
    named = []
    for graph, nodes, name in zip(graphs, matches.T, (left, right), strict=True):
        names = dict(zip(nodes.tolist(), map(name, range(len(nodes))), strict=True))
        all_names = [Record.named(names.get(node, "")) for node in range(len(graph))]
        named.append(Graph(graph.nodes, all_names, graph.relations, graph.triples))
    return tuple(named)


def test_a_few_labels_align_the_rest():
    graphs, matches = generated(seed=2000)
    matching = Task(graphs).fit(Labels(matches[:10]))
    assert share_found(matching, matches[10:]) > 0.9
    inferred = Labels(matching.inferred(0.5).pairs)
    assert len(inferred - Labels(matches)) < 0.05 * len(inferred)


def test_a_fit_depends_on_the_labels_alone():
    graphs, matches = generated(100)
    task = Task(graphs)
    task.fit(Labels(matches[:20]))
    after_undo, fresh = task.fit(Labels(matches[:5])), Task(graphs).fit(Labels(matches[:5]))
    assert after_undo.to_bytes() == fresh.to_bytes()


def test_names_need_no_labels():
    graphs, matches = generated()
    graphs = renamed(graphs, matches, word, lambda n: word(n).upper()[:-1] + "é")
    assert share_found(Task(graphs).fit(Labels()), matches) > 0.98


@pytest.mark.parametrize(
    "right",
    [lambda n: word(n, "абвгдежзиклмнопрстуф"), lambda n: word(n + 1)],
    ids=["another script", "misleading"],
)
def test_useless_names_do_no_harm(right):
    graphs, matches = generated()
    matching = Task(renamed(graphs, matches, word, right)).fit(Labels(matches[:30]))
    assert share_found(matching, matches[30:]) > 0.9


def test_relations_tell_neighbours_apart():
    def people(mark):
        roles = [(f"child{n}", role, f"{role}{n}") for n in range(9) for role in ("mum", "dad")]
        return Graph.from_triples([(h, mark + r, t) for h, r, t in roles])

    graphs = people("en:"), people("de:")
    known = [f"child{n}" for n in range(9)] + [
        f"{role}{n}" for role in ("mum", "dad") for n in range(4)
    ]
    matching = Task(graphs).fit(Labels.locate([Label(node, node) for node in known], graphs))
    pairs = matching.inferred(0.5).pairs
    assert len(pairs) == 10 and (pairs[:, 0] == pairs[:, 1]).all()


def test_removed_exclusives_take_their_triples_along():
    graph = Graph.from_triples([("known", "to", "bridge"), ("bridge", "to", "far")])
    labels = Labels.locate([Label("known", "known"), Label("bridge", None)], (graph, graph))
    assert len(Task((graph, graph)).fit(labels).pairs)
    assert not len(Task((graph, graph), remove_exclusives=True).fit(labels).pairs)


nodes = st.sampled_from("abcdef")
small_graphs = st.builds(
    Graph.from_triples,
    st.lists(st.tuples(nodes, st.sampled_from("pq"), nodes), max_size=10),
    st.dictionaries(nodes, st.sampled_from(["", "x", "Ada", "?", "李"]), min_size=1),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(small_graphs, small_graphs, st.booleans(), st.data())
def test_any_task_gives_probabilities_for_the_open_pairs(left, right, remove, data):
    ends = (st.integers(0, len(graph) - 1) for graph in (left, right))
    matches = data.draw(st.lists(st.tuples(*ends), max_size=3))
    alone = [(node, NOBODY) for node in {0} - {node for node, _ in matches}]
    labels = Labels(np.array(matches + alone))
    task = Task((left, right), remove_exclusives=remove)
    matching, free = task.fit(labels), labels.unlabelled((left, right))
    assert not set(map(tuple, matching.pairs.tolist())) & set(matches)
    assert not np.isin(matching.pairs[:, 0], labels.exclusive[0]).any()
    assert ((matching.scores >= 0) & (matching.scores <= 1)).all()
    assert all(share is None or 0 <= share <= 1 for share in matching.estimate(labels)[:2])
    assert len({each[:2] for each in task.rank(labels)}) == sum(mask.sum() for mask in free)


def test_a_tie_is_never_inferred():
    matching = Matching(np.array([[0, 0], [0, 1], [1, 2]]), np.array([0.4, 0.4, 0.3], np.float32))
    assert matching.inferred(0.1).pairs.tolist() == [[1, 2]]


def test_the_compiled_gradient_is_that_of_the_margin_loss():
    import torch

    from recommender.alignment.gcn.loss import margin_gradient, margin_loss

    torch.manual_seed(0)
    vectors = torch.randn(30, 8, requires_grad=True)
    pairs, negatives = torch.randint(30, (12, 2)), torch.randint(30, (12, 5))
    margin_loss(vectors, pairs, negatives).backward()
    assert torch.allclose(margin_gradient(vectors, pairs, negatives), vectors.grad, atol=1e-6)


def test_the_gcn_learns_stops_early_and_forgets_what_is_undone():
    graphs, matches = generated(120, skew=0.3)
    task, steps = Task(graphs, "gcn"), []
    assert share_found(task.fit(Labels(matches[:60]), steps.append), matches[60:]) > 0.5
    assert 3 < sum("validation" in step for step in steps) < 100
    fewer = Labels(matches[:2])
    assert task.fit(fewer).to_bytes() == task.afresh().fit(fewer).to_bytes()


def test_the_gcn_takes_a_few_more_matches_in_without_starting_anew():
    graphs, matches = generated(120, skew=0.3)
    task, steps = Task(graphs, "gcn"), []
    task.fit(Labels(matches[:55]))
    assert share_found(task.fit(Labels(matches[:60]), steps.append), matches[60:]) > 0.5
    assert steps and not any("validation" in step for step in steps)


def test_loops_compile_where_no_cache_can_be_written(monkeypatch):
    from numba.core.caching import _CacheLocator

    from recommender.compiled import compiled

    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(_CacheLocator, "ensure_cache_path", refuse)
    assert compiled(lambda number: number + 1)(1) == 2
