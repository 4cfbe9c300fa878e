"""`do` answers only where the data can tell, if the tables of hidden nodes were learnt."""

import itertools

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import binary
from pytest import approx

import bnkit
from bnkit.causal.identification import find_hedge, project

BOW = binary(U=0.5, X=("U", 0.8, 0.2), Y=("X U", 0.8, 0.3, 0.6, 0.1))
FRONT_DOOR = binary(U=0.4, X=("U", 0.8, 0.2), M=("X", 0.9, 0.1), Y=("M U", 0.8, 0.3, 0.5, 0.1))
NAPKIN = binary(
    U1=0.4,
    U2=0.3,
    W=("U1 U2", 0.95, 0.6, 0.7, 0.1),
    Z=("W", 0.85, 0.2),
    X=("Z U1", 0.9, 0.4, 0.7, 0.1),
    Y=("X U2", 0.9, 0.4, 0.6, 0.1),
)


def learnt(truth, hidden=True, **more):
    """Learnt from the exact joint of the nodes that are not called U."""
    recorded = [name for name in truth if name[0] != "U"]
    rows = (1e6 * truth.query(recorded).to_pandas()).reset_index()
    nodes = {name: {"states": ["t", "f"], "parents": truth[name].parents} for name in truth}
    for name in set(truth) - set(recorded):
        nodes[name]["hidden"] = hidden
        rows = rows if hidden else rows.assign(**{name: None})
    for name, keys in more.items():
        nodes[name] |= keys
    return bnkit.from_dict({"nodes": nodes}).fit(rows, weights="probability", tolerance=1e-12)


@pytest.mark.parametrize(
    "declaration",
    [{}, {"hidden": False}, {"U": {"table": [0.5, 0.5]}}],
    ids=["hidden", "an empty column", "an expert's prior"],
)
def test_the_bow_is_refused_once_learnt(tmp_path, declaration):
    learnt(BOW, **declaration).save(tmp_path / "bow.yaml")
    with pytest.raises(
        bnkit.NotIdentifiableError, match="effect of X on Y.*hidden U confounds X, Y"
    ):
        bnkit.load(tmp_path / "bow.yaml").do({"X": "t"})


def test_an_experts_tables_are_a_whole_model(tmp_path):
    BOW.save(tmp_path / "bow.yaml")
    net = bnkit.loads(
        (tmp_path / "bow.yaml").read_text().replace("  U:\n", "  U:\n    hidden: true\n")
    )
    assert net.do({"X": "t"}).query("Y")["t"] - net.do({"X": "f"}).query("Y")["t"] == approx(0.2)


@pytest.mark.parametrize(
    ("truth", "effects"), [(FRONT_DOOR, [0.476, 0.284]), (NAPKIN, [0.55, 0.25])]
)
def test_an_identified_effect_is_answered(compiled, truth, effects):
    net = learnt(truth)
    found = [net.do({"X": state}).marginals()["Y"]["t"] for state in "tf"]
    assert found == approx(effects, abs=0.005)


def test_each_question_is_judged_by_itself(compiled, tmp_path):
    learnt(NAPKIN).do({"X": "t"}).save(tmp_path / "forced.yaml")
    net = bnkit.load(tmp_path / "forced.yaml")
    assert net.query("W")["t"] == approx(NAPKIN.query("W")["t"], abs=1e-3)
    for ask in (
        lambda: net.query(["W", "Y"]),
        lambda: net.query("Y", {"W": "t"}, "weighting"),
        lambda: net.query("Y", {"U2": "t"}),
        lambda: net.probability({"W": "t", "Y": "t"}),
        lambda: net.most_probable(),
        lambda: net.sample(1),
        lambda: net.predict({"W": "t"}, "Y"),
        lambda: net.explain("Y", {"W": "t"}),
        lambda: net.save(tmp_path / "forced.bif"),
    ):
        with pytest.raises(bnkit.NotIdentifiableError):
            ask()


def is_identified(graph, hidden, outcomes, treatments, given):
    """Shpitser and Pearl's conditions, by trying every set of nodes for a hedge."""
    for node in given:
        cut = graph.copy()
        cut.remove_edges_from([*graph.in_edges(treatments), *graph.out_edges(node)])
        if networkx.is_d_separator(cut, outcomes, {node}, treatments | given - {node}):
            return is_identified(graph, hidden, outcomes, treatments | {node}, given - {node})

    def above(nodes, within):
        inside = graph.subgraph(within | hidden)
        return nodes.union(*(networkx.ancestors(inside, node) for node in nodes)) - hidden

    def districts(within):
        links = networkx.Graph(
            [(a, b) for a, b in graph.edges if a in hidden and b in within | hidden]
        )
        links.remove_nodes_from([h for h in hidden if not within & reach(h)])
        links.add_nodes_from(within)
        return [part - hidden for part in networkx.connected_components(links) if part - hidden]

    def reach(node):
        return set().union(*(reach(child) if child in hidden else {child} for child in graph[node]))

    recorded = set(graph) - hidden
    for needed in districts(above(outcomes | given, recorded - treatments)):
        for size in range(1, len(recorded - needed) + 1):
            for more in itertools.combinations(recorded - needed, size):
                whole = needed | set(more)
                if len(districts(whole)) == 1 and above(needed, whole) == whole:
                    return False
    return True


@settings(max_examples=300)
@given(st.integers(0, 10**6))
def test_identification_equals_a_search_for_hedges(seed):
    random, names = np.random.default_rng(seed), list("abcdefghi")
    graph = networkx.DiGraph(
        [arc for arc in itertools.combinations(names, 2) if random.random() < 0.4]
    )
    graph.add_nodes_from(names)
    hidden = set(random.choice(names[:6], 3, replace=False).tolist())
    recorded = [name for name in names if name not in hidden]
    outcomes, (x, z, other) = {recorded[-1]}, random.permutation(recorded[:-1])[:3].tolist()
    treatments, seen = [({x}, set()), ({x}, {z}), ({x, other}, {z}), ({x}, {z, other})][seed % 4]
    projected = project({name: list(graph.pred[name]) for name in names}, hidden)
    hedge = find_hedge(projected, *map(frozenset, (outcomes, treatments, seen)))
    assert (hedge is None) == is_identified(graph, hidden, outcomes, treatments, seen)
