import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bnkit.engine.planning import edge_set, elimination_graph, tournament

VARIABLES = st.integers(0, 2**27)


@given(
    st.lists(st.tuples(VARIABLES, VARIABLES).filter(lambda pair: pair[0] != pair[1]), max_size=30)
)
def test_an_edge_set_holds_just_what_was_added(pairs):
    edges, added = np.zeros(32, np.int64), set()
    for one, other in pairs[:15]:
        edge_set.add_edge(edges, one, other)
        added.add(frozenset((one, other)))
    for one, other in pairs:
        assert edge_set.has_edge(edges, other, one) == (frozenset((one, other)) in added)


@given(st.integers(0, 10_000), st.integers(1, 20))
def test_a_tournament_always_knows_the_lowest_score(seed, players):
    random, games = np.random.default_rng(seed), tournament.new_tournament(players)
    games.scores[:] = random.integers(0, 5, players)
    tournament.play_all(games)
    for _ in range(30):
        assert games.scores[tournament.lowest(games)] == games.scores.min()
        tournament.change_score(games, random.integers(players), random.integers(0, 5))


@given(st.integers(0, 10_000))
def test_scores_that_are_kept_edge_by_edge_equal_those_counted_afresh(seed):
    random = np.random.default_rng(seed)
    sizes, joined = random.integers(2, 5, 9), np.zeros((9, 9), bool)
    graph = elimination_graph.empty_graph(sizes, True, 64)
    for _ in range(6):
        members = random.choice(9, 3, replace=False)
        assert elimination_graph.join_all(graph, members, 3)
        joined[np.ix_(members, members)] = True
    left, found = random.permutation(9).tolist(), np.empty(10, np.int64)
    while left:
        around = {v: [other for other in left if joined[v, other] and other != v] for v in left}
        for variable, others in around.items():
            pairs = itertools.combinations(others, 2)
            assert graph.fill[variable] == sum(
                sizes[a] * sizes[b] for a, b in pairs if not joined[a, b]
            )
            assert graph.bits[variable] == approx(np.log2(sizes[others]).sum(), abs=1e-9)
        gone = left.pop()
        degree = elimination_graph.list_neighbours(graph, gone, found)
        assert sorted(found[:degree]) == sorted(around[gone])
        elimination_graph.join_all(graph, found, degree)
        elimination_graph.remove(graph, gone, found, degree)
        joined[np.ix_(found[:degree], found[:degree])] = True


def test_a_full_graph_says_so():
    graph = elimination_graph.empty_graph(np.full(6, 2), False, 4)
    assert not elimination_graph.join_all(graph, np.arange(6), 6)
