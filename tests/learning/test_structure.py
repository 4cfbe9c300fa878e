import itertools
from functools import cache

import networkx
import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_tables, binary, standard
from pytest import approx

import bnkit
from bnkit.learning.search.scores import Scorer


@cache
def rows_of(name, count):
    return standard(name).sample(count, seed=0)


def scorer_of(rows, score):
    codes = np.array([rows[name].cat.codes for name in rows], np.int16)
    return Scorer(
        codes, np.ones(len(rows)), [len(rows[name].cat.categories) for name in rows], score, 3
    )


@pytest.mark.parametrize("score", ["bic", "aic", "bdeu"])
def test_scores_equal_pgmpys(both_speeds, score):
    from pgmpy.structure_score import AIC, BIC, BDeu

    rows = rows_of("child", 400).iloc[:, :8]
    peer = (
        BDeu(rows, equivalent_sample_size=3)
        if score == "bdeu"
        else {"bic": BIC, "aic": AIC}[score](rows)
    )
    scorer, names = scorer_of(rows, score), list(rows)
    for parents in ([], [1], [2, 4]):
        bits, given = (
            sum(1 << parent for parent in parents),
            tuple(names[parent] for parent in parents),
        )
        assert scorer.family(3, bits) == approx(peer.local_score(names[3], given), abs=1e-8)
        for extra in (0, 6):
            expected = peer.local_score(names[3], (*given, names[extra]))
            assert scorer.additions(3, bits)[extra] == approx(expected, abs=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_five_nodes_reach_the_exhaustive_optimum(compiled, seed):
    random, tables = np.random.default_rng(seed), {}
    for name in "ABCDE":
        parents = [other for other in tables if random.random() < 0.6]
        tables[name] = (
            " ".join(parents),
            *random.beta(0.6, 0.6, 2 ** len(parents)).clip(0.03, 0.97),
        )
    rows = binary(**tables).sample(1500, seed=seed)
    scorer = scorer_of(rows, "bic")

    def best_family(child, before):
        subsets = (s for size in range(5) for s in itertools.combinations(before, size))
        return max(
            scorer.family(child, sum(1 << parent for parent in subset)) for subset in subsets
        )

    optimum = max(
        sum(best_family(c, order[:at]) for at, c in enumerate(order))
        for order in itertools.permutations(range(5))
    )
    assert bnkit.learn(rows, prior="none").report.bic == approx(optimum, abs=1e-5)


def test_the_default_search_beats_hill_climbing_whatever_the_columns_order(compiled):
    rows = rows_of("alarm", 10_000)
    net, climbed = bnkit.learn(rows), bnkit.learn(rows, method="hill_climbing")
    assert net.report.bic > climbed.report.bic
    assert net.compare(standard("alarm")).shd <= 10 < climbed.compare(standard("alarm")).shd
    assert set(bnkit.learn(rows.iloc[:, ::-1]).arcs) == set(net.arcs)


def test_hill_climbing_ends_where_no_single_change_gains(compiled):
    rows = rows_of("sachs", 1000)
    arcs, scorer, names = (
        set(bnkit.learn(rows, method="hill_climbing").arcs),
        scorer_of(rows, "bic"),
        list(rows),
    )

    def score(graph):
        return sum(
            scorer.family(at, sum(1 << names.index(p) for p, c in graph if c == name))
            for at, name in enumerate(names)
        )

    for arc in itertools.permutations(names, 2):
        other = arcs - {arc} if arc in arcs else arcs - {arc[::-1]} | {arc}
        if networkx.is_directed_acyclic_graph(networkx.DiGraph(list(other))):
            assert score(other) <= score(arcs) + 1e-5


def test_chow_liu_recovers_a_tree():
    truth = binary(
        A=0.4, B=("A", 0.9, 0.2), C=("A", 0.3, 0.8), D=("C", 0.9, 0.3), E=("D", 0.2, 0.7)
    )
    assert bnkit.learn(truth.sample(3000, seed=0), method="chow_liu").compare(truth).shd == 0


@pytest.mark.parametrize("name", ["asia", "sachs"])
@pytest.mark.parametrize("method", ["order", "hill_climbing"])
def test_constraints_hold(compiled, name, method):
    rows, (first, second, *rest) = rows_of(name, 2000), standard(name).nodes
    free = bnkit.learn(rows, method=method)
    banned = [arc for arc in free.arcs if first not in arc][:2]
    net = bnkit.learn(
        rows,
        method=method,
        required=[f"{rest[-1]}->{first}"],
        forbidden=banned,
        tiers=[rest, [first, second]],
        max_parents=1,
    )
    assert (rest[-1], first) in net.arcs
    assert not set(banned) & set(net.arcs)
    assert not any(parent in (first, second) and child in rest for parent, child in net.arcs)
    assert max(len(net[node].parents) for node in net) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"required": [("tub", "lung")], "forbidden": [("tub", "lung")]},
            "tub -> lung is required and forbidden",
        ),
        ({"required": ["tub->lung", "lung->tub"]}, "cycle: lung -> tub -> lung"),
        ({"required": ["tub->lung"], "tiers": ["lung", "tub"]}, "tub is in a later tier"),
        (
            {"required": ["tub->lung", "asia->lung"], "max_parents": 1},
            "lung requires the parents tub, asia",
        ),
        ({"tiers": [["tub"], ["tub"]]}, "tub in two tiers"),
        ({"forbidden": ["tub->lungs"]}, "did you mean 'lung'"),
        ({"max_parent": 2}, "did you mean 'max_parents'"),
    ],
)
def test_contradictions_are_named(options, message):
    with pytest.raises(bnkit.NetworkError, match=message):
        bnkit.learn(rows_of("asia", 100), **options)


def test_a_declared_start_keeps_its_nodes_and_its_experts_tables():
    start = bnkit.loads(
        "nodes: {smoke: {table: {no: .9, yes: .1}}, bronc: {states: [no, yes]}, dysp: {parents: smoke}}"
    )
    net = bnkit.learn(rows_of("asia", 3000), start=start)
    assert set(net.arcs) == {("smoke", "bronc"), ("bronc", "dysp")}
    assert net.query("smoke")["yes"] == approx(0.1)


def test_raw_tables_with_missing_cells(compiled):
    truth = binary(A=0.4, B=0.5, C=("A B", 0.95, 0.6, 0.5, 0.05), D=("C", 0.9, 0.2))
    random, rows = np.random.default_rng(0), truth.sample(4000, seed=0)
    rows["size"] = random.normal(3.0 * (rows["D"] == "t"))
    rows = rows.mask(random.random(rows.shape) < 0.2).assign(
        id=range(4000), name=[f"p{n}" for n in range(4000)], same="x"
    )
    net = bnkit.learn(rows)
    assert set(net.arcs) == {*truth.arcs, ("D", "size")}
    assert net.report.ignored_columns == {
        "id": "like an identifier",
        "name": "like an identifier",
        "same": "constant",
    }


def test_weights_stand_for_rows():
    rows = rows_of("asia", 3000)
    counted = rows.value_counts().reset_index()
    assert_same_tables(bnkit.learn(counted, weights="count"), bnkit.learn(rows), 1e-14)


def test_confidence_and_directions_are_saved_and_drawn(compiled, tmp_path):
    truth = binary(A=0.5, B=0.5, C=("A B", 0.95, 0.5, 0.5, 0.05), D=0.5, E=("D", 0.55, 0.45))
    net = bnkit.learn(truth.sample(1200, seed=2), bootstrap=30)
    net.save(tmp_path / "net.yaml")
    table = bnkit.load(tmp_path / "net.yaml").arc_table()
    pd.testing.assert_frame_equal(table, net.arc_table())
    assert table["reversible"].tolist() == [False, False, True]
    assert table["confidence"][0] == 1 > table["confidence"][2]
    arcs = net.draw().axes[0].collections[0]
    assert arcs.get_linewidths()[0] > arcs.get_linewidths()[2]
    assert arcs.get_linestyles()[0] != arcs.get_linestyles()[2]


@pytest.mark.parametrize("name", ["asia", "child", "alarm", "insurance", "hepar2", "win95pts"])
def test_reversible_arcs_equal_pgmpys(name):
    table = standard(name).arc_table()
    expected = set(map(frozenset, standard(name).to_pgmpy().to_pdag().undirected_edges))
    assert {
        frozenset(arc) for arc in table[table["reversible"]][["parent", "child"]].to_numpy()
    } == expected


def test_comparing():
    def graph(**parents):
        return bnkit.from_dict(
            {"nodes": {name: {"parents": list(parents.get(name, ""))} for name in "abcd"}}
        )

    chain = graph(b="a", c="b")
    backwards = graph(a="b", b="c").compare(chain)
    assert (backwards.shd, len(backwards.reversed)) == (0, 2)
    assert graph(b="ac").compare(chain).shd == 2
    other = graph(b="a", d="a").compare(chain)
    assert (other.shd, other.added, other.missing) == (2, [("a", "d")], [("b", "c")])
    assert other.table["change"].tolist() == ["added", "missing"]
    assert len(other.draw().axes[0].collections[0].get_paths()) == 3
