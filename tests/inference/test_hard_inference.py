"""Cases that other tools get silently wrong, through every kind of question."""

import copy
import math
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from oracle import binary, grid, standard
from pytest import approx

import bnkit

AB = binary(A=0.3, B=("A", 0.9, 0.2))


def assert_chance(net, target, evidence, expected):
    assert net.query(target, evidence)["t"] == approx(expected, abs=1e-9)
    assert net.marginals(evidence)[target]["t"] == approx(expected, abs=1e-9)
    assert net.predict_proba(pd.DataFrame([evidence]), target)["t"][0] == approx(expected, abs=1e-9)
    best = net.most_probable(evidence, over=[target])
    assert best.states == {target: "t" if expected > 0.5 else "f"}
    assert best.probability == approx(max(expected, 1 - expected), abs=1e-9)


@pytest.mark.parametrize("tiny", [1e-90, 1e-81, 1e-50])
def test_tiny_likelihoods(both_speeds, tiny):
    net = binary(C=0.5, **dict.fromkeys("WXYZ", ("C", tiny, 2 * tiny)))
    evidence = dict.fromkeys("WXYZ", "t")
    assert_chance(net, "C", evidence, 1 / 17)
    assert net.most_probable(evidence).states == {"C": "f"}
    assert net.log_probability(evidence) == approx(4 * math.log(tiny) + math.log(8.5))


@pytest.mark.parametrize("shuffled", [False, True])
def test_opposed_children_cancel(compiled, shuffled):
    rows = [("C", 0.6, 0.2)] * 1000 + [("C", 0.2, 0.6)] * 1000
    order = np.random.default_rng(0).permutation(2000) if shuffled else range(2000)
    children = {f"x{at}": rows[at] for at in order}
    assert_chance(binary(C=0.3, **children), "C", dict.fromkeys(children, "t"), 0.3)


def test_a_long_chain(both_speeds):
    net = binary(X0=0.5, **{f"X{at}": (f"X{at - 1}", 0.6, 0.3) for at in range(1, 5000)})
    evidence = {name: "t" for name in net.nodes if name != "X2500"}
    assert_chance(net, "X2500", evidence, 0.75)
    assert net.log_probability(evidence) == approx(math.log(0.5 * 0.48) + 4997 * math.log(0.6))


def test_many_children():
    marginals = binary(C=0.3, **{f"x{at}": ("C", 0.9, 0.2) for at in range(70)}).marginals()
    assert [marginals[f"x{at}"]["t"] for at in range(70)] == approx([0.41] * 70)


def test_impossible_evidence_far_from_the_question(both_speeds):
    net, evidence = binary(A=0.4, B=("A", 0, 0.5), Q=0.5, R=0.5), {"R": "t", "A": "t", "B": "t"}
    for ask in (
        lambda: net.query("Q", evidence),
        lambda: net.marginals(evidence),
        lambda: net.most_probable(evidence),
        lambda: net.most_probable(evidence, over="Q"),
        lambda: net.predict_proba(pd.DataFrame([evidence]), "Q"),
        lambda: net.sample(1, evidence),
    ):
        with pytest.raises(bnkit.ImpossibleEvidenceError, match="A=t, B=t cannot") as caught:
            ask()
        assert pickle.loads(pickle.dumps(caught.value)).findings == {"A": "t", "B": "t"}
    assert net.probability(evidence) == 0


def test_an_observed_target():
    assert AB.query("A", {"A": "t"})["t"] == AB.marginals({"A": "t"})["A"]["t"] == 1


def test_soft_evidence_leaves_no_trace():
    for scale in (1, 10, 1e-300, 1e300):
        evidence = {"B": bnkit.Likelihood({"t": 0.8 * scale, "f": 0.1 * scale})}
        assert AB.query("A", evidence)["t"] == approx(73 / 129)
        assert AB.marginals(evidence)["A"]["t"] == approx(73 / 129)
    assert AB.query("A")["t"] == AB.marginals()["A"]["t"] == approx(0.3)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"B": bnkit.Likelihood({"t": 0, "f": 0})}, "0 for every state"),
        ({"B": bnkit.Likelihood({"t": -1, "f": 1})}, "0 or more"),
        ({"B": bnkit.Likelihood({"t": 1})}, "no weight for 'f'"),
        ({"B": {"t": 1}}, "bnkit.Likelihood"),
        ({"B": []}, "empty"),
        ({"B": 0}, "'0' is not a state of B; choose from t, f"),
        ({"BB": "t"}, "did you mean 'B'"),
        ({"B": "t", "b": "f"}, "named twice"),
        ("B=t", "maps nodes to states"),
    ],
)
def test_bad_evidence(evidence, message):
    with pytest.raises(bnkit.EvidenceError, match=message):
        AB.query("A", evidence)


def test_the_best_pair_is_not_the_pair_of_bests():
    net = binary(A=0.4, B=("A", 0.95, 0.45))
    assert net.most_probable().states == {"A": "t", "B": "t"}
    assert net.most_probable().probability == approx(19 / 50)
    assert net.most_probable(over=["A"]).states == {"A": "f"}


def test_ties_go_to_the_first_state(both_speeds):
    assert binary(A=0.5, B=("A", 0.5, 0.5)).most_probable().states == {"A": "t", "B": "t"}


def test_equal_tables_both_count():
    table = ("D E", 0.8, 0.5, 0.2, 0.5)
    for order in ("UVE", "EVU"):
        assert_chance(
            binary(D=0.1, E=0.5, U=table, V=table), "D", dict.fromkeys(order, "t"), 16 / 25
        )


def test_interventions():
    net = binary(Z=0.4, X=("Z", 0.8, 0.3), W=("Z", 0.7, 0.1), Y=("X W", 0.9, 0.5, 0.4, 0.2))
    assert_chance(net.do({"X": "t"}), "Y", {"W": "t"}, 0.9)
    assert AB.do({"B": "t"}).query("A")["t"] == approx(0.3)


def test_evidence_is_a_label():
    net = bnkit.loads("""
        nodes:
          A: {states: 1..3, table: uniform}
          B: {parents: A, states: [yes, no], table: {1: [.9, .1], 2: [.2, .8], 3: [.1, .9]}}
    """)
    for one in (1, 1.0, "1", np.int8(1), "1.0"):
        assert net.query("B", {"A": one})[True] == approx(0.9)
    assert net.predict_proba(pd.DataFrame({"A": [1]}), "B")["yes"][0] == approx(0.9)
    for nothing in (None, np.nan, pd.NA):
        assert net.query("B", {"A": nothing})["yes"] == approx(0.4)


def test_a_grid_is_refused_before_allocating(compiled):
    net = grid(60)
    with pytest.raises(
        bnkit.TooLargeError, match=r"(about|over) .* years.*TB of memory.*gibbs.*time_limit"
    ):
        net.query("g59_59")
    with pytest.raises(bnkit.TooLargeError):
        net.marginals()


def test_the_memory_limit_costs_time_and_not_the_answer(compiled):
    net = grid(18)
    expected = net.query("g17_17")["t"]
    bnkit.set_memory_limit("300kB")
    net.query("g17_17")
    fresh = net._solver.engine = net._solver.engine.keeping()
    assert net.query("g17_17")["t"] == approx(expected, rel=1e-12)
    assert fresh.last_space.values.nbytes < 1_000_000
    best = net.most_probable({"g17_17": "t"}, over=["g9_9"])
    assert best.probability == approx(max(net.query("g9_9", {"g17_17": "t"}).values()))
    bnkit.set_memory_limit("10kB")
    with pytest.raises(bnkit.TooLargeError, match="limit of 10 kB"):
        net.query("g17_17")


def test_findings_make_a_grid_tractable(compiled):
    net = grid(40)
    evidence = {name: "t" for name in net.nodes if int(name.split("_")[1]) % 4 == 0}
    assert net.marginals(evidence)["g20_21"]["t"] == approx(net.query("g20_21", evidence)["t"])


CAUSES = {f"c{at}": {"table": {"no": 0.9, "yes": 0.1}} for at in range(40)}


def test_forty_parents_point_to_noisy_or():
    for definition in ({"table": "uniform"}, {}):
        effect = {"parents": list(CAUSES), "states": ["no", "yes"], **definition}
        with pytest.raises(bnkit.TooLargeError, match="effect: .*noisy-OR"):
            bnkit.from_dict({"nodes": CAUSES | {"effect": effect}})


def test_forty_noisy_causes():
    net = bnkit.from_dict({"nodes": CAUSES | {"y": {"noisy_or": dict.fromkeys(CAUSES, 0.5)}}})
    assert net.query("y")["no"] == net.marginals()["y"]["no"] == approx(0.95**40)
    assert list(net.marginals()) == list(net.sample(1).columns) == [*CAUSES, "y"]
    assert net.predict_proba({"c0": ["yes"]}, "y")["no"][0] == approx(0.5 * 0.95**39)
    assert net.most_probable().states == dict.fromkeys(net.nodes, "no")
    best = net.most_probable({"y": "yes"})
    assert sorted(best.states.values()) == ["no"] * 39 + ["yes"]
    assert best.probability == approx(0.1 * 0.5 * 0.9**39 / (1 - 0.95**40))
    filled = net.impute(pd.DataFrame([dict.fromkeys(CAUSES) | {"y": "yes"}]))
    assert (filled.iloc[0] == "yes").sum() == 2


def answers(net, rows):
    asked = [
        net.query("HYPOVOLEMIA", row.dropna().iloc[5:15])["TRUE"] for _, row in rows.iterrows()
    ]
    everything = net.marginals(rows.iloc[0].dropna())
    return asked, everything.to_pandas().tolist(), net.predict_proba(rows, "BP").to_numpy().tolist()


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_threads_pickles_and_forks_give_the_same_answers(compiled):
    net = standard("alarm")
    tables = [
        net.sample(30, seed=s).mask(np.random.default_rng(s).random((30, 37)) < 0.3)
        for s in range(8)
    ]
    serial = [answers(net, rows) for rows in tables]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answers, [net] * 8, tables)) == serial
    assert answers(pickle.loads(pickle.dumps(net)), tables[0]) == serial[0]
    assert answers(copy.deepcopy(net), tables[0]) == serial[0]
    assert pickle.loads(pickle.dumps(net.query("BP"))) == net.query("BP")
    if "fork" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("fork")
        results = context.SimpleQueue()
        child = context.Process(target=lambda: results.put(answers(net, tables[1])))
        child.start()
        child.join(60)
        assert child.exitcode == 0
        assert results.get() == serial[1]
