"""No figure flatters, and all questions agree."""

import itertools

import networkx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Enumerated, binary, standard
from pytest import approx

import bnkit

NOISE = (
    pd.DataFrame(np.random.default_rng(0).integers(0, 2, (80, 30)))
    .add_prefix("c")
    .rename(columns={"c0": "y"})
)


def test_each_fold_repeats_the_search(compiled, tmp_path):
    net = bnkit.learn(
        NOISE, score="aic", method="hill_climbing", forbidden=[("c1", "y")], tiers=["c2", "c3"]
    )
    net.save(tmp_path / "net.yaml")
    result = bnkit.load(tmp_path / "net.yaml").evaluate(NOISE, "y", folds=10)
    assert result.auc == net.evaluate(NOISE, "y", folds=10).auc == approx(0.5, abs=0.15)
    assert "searching for the arcs in each" in result.method


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize(
    ("learnt", "tested"),
    [(slice(80), slice(80)), (slice(80), slice(40)), (slice(60), slice(80))],
    ids=["the same", "some of them", "them and more"],
)
def test_rows_that_the_network_learnt_from_are_noticed(compiled, learnt, tested, gaps):
    rows = NOISE.mask(np.random.default_rng(1).random(NOISE.shape) < gaps)
    net = bnkit.from_dict({"structure": {"tan": "y"}}).fit(rows[learnt], max_iterations=20)
    result = net.evaluate(rows[tested][::-1], "y")
    assert "folds, as the network has learnt from these rows" in repr(result)
    assert result.auc < 0.7


def test_the_rows_behind_a_hidden_node_are_noticed():
    nodes = {"h": {"hidden": True, "states": ["a", "b"]}} | dict.fromkeys(
        NOISE.columns[:4], {"parents": "h"}
    )
    net = bnkit.from_dict({"nodes": nodes}).fit(NOISE[:40])
    assert "has learnt from" in net.evaluate(NOISE[:40], "y").method
    assert net.evaluate(NOISE[40:], "y").method == "the network as it stands"


@given(
    st.integers(0, 10**6),
    st.sampled_from(["asia", "survey", "child"]),
    st.sampled_from([30, 300, 900]),
)
def test_fresh_rows_are_a_hold_out(compiled, seed, name, count):
    truth = standard(name)
    rows = truth.sample(300 + count, seed=seed)
    net = truth.without_tables().fit(rows[:300])
    assert net.evaluate(rows[300:], truth.nodes[-1]).method == "the network as it stands"


@pytest.mark.parametrize("method", ["weighting", "gibbs"])
def test_a_rare_disease_is_found(both_speeds, method):
    net = binary(D=1e-5, **dict.fromkeys("ABC", ("D", 0.99, 0.001)))
    found = net.query("D", dict.fromkeys("ABC", "t"), method, samples=5000)
    assert found["t"] == approx(0.999897, abs=4 * found.error["t"])
    assert found.error["t"] < 0.002


@given(st.integers(0, 10**6))
def test_weighting_is_within_its_error_or_refuses_where_causes_are_rare(compiled, seed):
    random, tables = np.random.default_rng(seed), {}
    for name in "ABCDEFGHIJ":
        parents = random.permutation(list(tables))[: random.integers(4)].tolist()
        rare = 10.0 ** -random.uniform(0.3, 7, 2 ** len(parents))
        tables[name] = (
            " ".join(parents),
            *np.where(random.random(len(rare)) < 0.7, rare, 1 - rare),
        )
    net, evidence = binary(**tables), dict.fromkeys("HIJ", "t")
    exact = net.marginals(evidence)
    try:
        found = net.marginals(evidence, "weighting")
    except bnkit.ApproximationError:
        return
    for name in net:
        assert found[name]["t"] == approx(exact[name]["t"], abs=5 * found[name].error["t"] + 1e-3)


def test_a_map_classifier_has_one_answer_for_an_unseen_combination(tmp_path):
    rows = pd.DataFrame([("a", "p", "no")] * 9 + [("b", "q", "no")] * 3 + [("a", "q", "yes")] * 5)
    classifier = bnkit.MAPClassifier().fit(
        rows[[0, 1]].set_axis(["u", "v"], axis=1), rows[2].rename("y")
    )
    net, case = classifier.network_, {"u": "b", "v": "p"}
    net.save(tmp_path / "net.bif")
    net.save(tmp_path / "net.yaml")
    answers = [
        net.query("y", case)["no"],
        net.marginals(case)["y"]["no"],
        net.explain("y", case).bayes_table["posterior"]["no"],
        net.most_probable(case).probability,
        net.probability(case | {"y": "no"}) / net.probability(case),
        net.predict_proba(case, "y")["no"][0],
        *(bnkit.load(tmp_path / name).query("y", case)["no"] for name in ("net.bif", "net.yaml")),
    ]
    assert answers == approx([12.5 / 18] * 8)
    assert net.query("y")["no"] == approx(12.5 / 18)


def test_sensitivity_ranks_only_declared_links_and_the_leak():
    net = bnkit.loads("nodes: {a: {table: {no: .7, yes: .3}}, b: {noisy_or: {a: 0.8}, leak: 0.01}}")
    slopes = net.sensitivity("b", "yes").xs(("b", "yes"), level=["node", "state"])["derivative"]
    assert slopes.to_dict() == approx({"a=yes alone": 0.3 * 0.99, "leak": 1 - 0.3 * 0.8})


def test_tiers_settle_the_directions(tmp_path):
    rows = bnkit.example("titanic").sample(5000, seed=0)[["sex", "class", "survived"]]
    bnkit.learn(rows, tiers=[["sex"], ["class"], ["survived"]]).save(tmp_path / "net.yaml")
    assert bnkit.learn(rows).arc_table()["reversible"].all()
    assert not bnkit.load(tmp_path / "net.yaml").arc_table()["reversible"].any()


@given(st.integers(0, 10**6))
def test_an_arc_is_reversible_if_an_equivalent_graph_within_the_constraints_reverses_it(seed):
    random, names = np.random.default_rng(seed), "abcde"
    arcs = [arc for arc in itertools.combinations(names, 2) if random.random() < 0.65]
    required = [arc for arc in arcs if random.random() < 0.25]

    def colliders(graph):
        pairs = itertools.permutations(graph, 2)
        return {
            (a, b, c) for (a, c), (b, d) in pairs if c == d and not {(a, b), (b, a)} & set(graph)
        }

    reversible = set()
    for graph in itertools.product(
        *([arc] if arc in required else [arc, arc[::-1]] for arc in arcs)
    ):
        if networkx.is_directed_acyclic_graph(networkx.DiGraph(graph)) and colliders(
            graph
        ) == colliders(arcs):
            reversible |= set(arcs) - set(graph)
    nodes = {
        name: {"parents": [parent for parent, child in arcs if child == name]} for name in names
    }
    table = bnkit.from_dict({"nodes": nodes, "search": {"required": required}}).arc_table()
    assert {(p, c) for p, c, is_reversible in table.to_numpy() if is_reversible} == reversible


def test_answers_after_an_intervention_say_so():
    net, seen = bnkit.example("asia").do({"smoke": "no"}), {"xray": "yes"}
    assert repr(net.query("lung")).startswith("P(lung | do(smoke=no))")
    for answer in (
        net.query("lung", seen),
        net.marginals(seen),
        net.most_probable(seen),
        net.explain("lung", seen),
    ):
        assert "do(smoke=no), xray=yes" in repr(answer)


def test_cells_that_em_inferred_do_not_narrow_an_interval(tmp_path):
    rows = binary(A=0.4, B=("A", 0.52, 0.48)).sample(4000, seed=0)
    declared = bnkit.loads("nodes: {A: , B: {parents: A}}")
    declared.fit(rows.assign(A=rows["A"].where(rows.index < 100))).save(tmp_path / "net.yaml")
    nets = bnkit.load(tmp_path / "net.yaml"), declared.fit(rows[:100])
    with_gaps, without = (np.ptp(net.query("A").interval("t")) for net in nets)
    assert with_gaps == approx(without, rel=0.02)
    hidden = bnkit.loads("nodes: {A: {hidden: true, states: [t, f]}, B: {parents: A}}").fit(rows)
    with pytest.raises(bnkit.NetworkError, match="never showed"):
        hidden.query("A", {"B": "t"}).interval("t")


@given(st.integers(0, 10**6))
def test_a_decision_is_the_mode_even_in_a_tie(seed):
    world = Enumerated(seed)
    net = world.net.without_tables().fit(rows := world.rows(4, missing=0), prior="laplace")
    modes = [net.query("n0", row.drop("n0")).mode for _, row in rows.iterrows()]
    assert net.predict(rows, "n0").tolist() == modes


@pytest.mark.parametrize("scale", [1, 10_000])
def test_folds_split_counts_as_they_would_the_rows(scale):
    rows = bnkit.example("asia").sample(3000, seed=0)[["bronc", "either", "dysp"]]
    table = (rows.value_counts() * scale).reset_index(name="n")
    net = bnkit.loads("nodes: {bronc: , either: , dysp: {parents: [bronc, either]}}")
    counted, listed = net.evaluate(table, "dysp", 5, weights="n"), net.evaluate(rows, "dysp", 5)
    assert counted.log_loss == approx(listed.log_loss, abs=0.005)
    assert counted.confusion.to_numpy().sum() == 3000 * scale


def test_rows_that_mostly_overlap_are_noticed():
    alarm = standard("alarm")
    rows = alarm.sample(3000, seed=0)
    net = alarm.without_tables().fit(rows[:2500])
    assert "has learnt from these rows" in net.evaluate(rows[500:], "BP").method


def test_copies_of_one_feature_do_not_make_fresh_rows_look_seen():
    def rows(seed):
        x, y = np.random.default_rng(seed).integers(0, 2, (2, 300))
        return pd.DataFrame({f"x{copy}": x for copy in range(30)} | {"y": y})

    net = bnkit.loads("structure: {naive_bayes: y}").fit(rows(0))
    assert {net.evaluate(rows(seed), "y").method for seed in range(1, 25)} == {
        "the network as it stands"
    }


def test_a_classifier_repeats_the_search_on_its_own_rows():
    rows = bnkit.example("asia").sample(2000, seed=0)[["bronc", "dysp"]]
    unrelated = np.where(rows.groupby("bronc").cumcount() % 2, "yes", "no")
    classifier = bnkit.NetworkClassifier(bnkit.learn(rows), "dysp")
    assert classifier.fit(rows[["bronc"]], rows["dysp"]).network_.arcs
    assert not classifier.fit(rows[["bronc"]], unrelated).network_.arcs


def test_most_of_the_training_rows_are_noticed_with_or_without_weights():
    declared, rows = (
        bnkit.example("asia").without_tables(),
        bnkit.example("asia").sample(3000, seed=0),
    )
    assert "has learnt" in declared.fit(rows).evaluate(rows[:2600], "dysp").method
    rows["n"] = np.random.default_rng(0).uniform(0.2, 3, 3000)
    assert "has learnt" in declared.fit(rows, weights="n").evaluate(rows[:2990], "dysp").method


def test_a_few_fresh_rows_are_a_hold_out():
    alarm = standard("alarm")
    net = alarm.without_tables().fit(alarm.sample(3000, seed=0))
    methods = {net.evaluate(alarm.sample(60, seed=seed), "BP").method for seed in range(1, 25)}
    assert methods == {"the network as it stands"}
