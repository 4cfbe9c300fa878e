import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Enumerated, assert_same_tables, binary, standard
from pytest import approx

import bnkit

A_TO_B = bnkit.loads("nodes: {A: , B: {parents: A}}")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("prior", ["none", "bdeu", "laplace"])
def test_tables_equal_pgmpys_on_the_raw_rows(both_speeds, prior, weighted):
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE

    truth = standard("child")
    rows = truth.sample(300, seed=0).astype(object)
    weights = np.random.default_rng(0).random(300) if weighted else None
    names = {name: list(truth[name].states) for name in truth}
    estimator = {
        "none": DiscreteMLE(state_names=names),
        "bdeu": DiscreteBayesianEstimator(names, "BDeu", equivalent_sample_size=3),
        "laplace": DiscreteBayesianEstimator(names, "K2"),
    }[prior]
    peer = truth.to_pgmpy()
    peer.cpds = estimator.fit(peer, rows, sample_weight=weights).parameters_
    options = {
        "prior": prior,
        "strength": 3 if prior == "bdeu" else 1,
        "weights": "w" if weighted else None,
    }
    ours, theirs = (
        truth.without_tables().fit(rows.assign(w=weights), **options),
        bnkit.from_pgmpy(peer),
    )
    for name in truth:
        table = theirs[name].table
        if len(truth[name].parents) > 1:
            table = table.reorder_levels(truth[name].parents).loc[ours[name].table.index]
        np.testing.assert_allclose(ours[name].table, table, rtol=0, atol=1e-14)


def test_to_and_from_other_libraries():
    net = standard("alarm")
    assert net.to_pgmpy().check_model()
    assert_same_tables(bnkit.from_pgmpy(net.to_pgmpy()), net)
    assert set(net.to_networkx().edges) == set(net.arcs)


def test_pgmpy_tables_that_list_a_parents_states_differently():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    peer = DiscreteBayesianNetwork([("a", "b")])
    peer.add_cpds(
        TabularCPD("a", 2, [[0.3], [0.7]], state_names={"a": ["x", "y"]}),
        TabularCPD("b", 2, [[0.9, 0.2], [0.1, 0.8]], ["a"], [2], {"a": ["y", "x"], "b": [0, 1]}),
    )
    assert bnkit.from_pgmpy(peer).query("b", {"a": "y"})[0] == 0.9


def test_data_refines_an_experts_table_and_leaves_the_others():
    table = {
        ("t", "t"): [0.9, 0.1],
        ("t", "f"): [0.7, 0.3],
        ("f", "t"): [0.2, 0.8],
        ("f", "f"): [0.1, 0.9],
    }
    root = {"table": {"t": 0.5, "f": 0.5}}
    y = {"parents": ["Z", "A"], "states": ["t", "f"], "strength": 100, "table": table}
    net = bnkit.from_dict({"nodes": {"Z": root, "A": root, "Y": y}}).update(
        dict.fromkeys("ZAY", "t")
    )
    assert net["Y"].table["t"].tolist() == approx([91 / 101, 0.7, 0.2, 0.1])
    assert net.query("Z")["t"] == approx(0.5)
    assert net.fit(dict.fromkeys("ZAY", "f"))["Y"].table["t"].tolist() == approx(
        [0.9, 0.7, 0.2, 10 / 101]
    )


def test_a_network_with_nothing_to_learn_says_so():
    with pytest.raises(bnkit.NetworkError, match="nothing to learn.*without_tables"):
        bnkit.example("asia").fit({"smoke": ["yes"]})


def test_a_missing_leaf_costs_its_row_nothing():
    rows = pd.DataFrame(
        [(0, 0)] * 3 + [(0, 1), (0, None), (0, None), (1, 0), (1, 1)], columns=["A", "B"]
    )
    net = A_TO_B.fit(rows, prior="none")
    assert net["B"].states == ("0", "1")
    assert [net.query("A")[0], *net["B"].table["0"]] == approx([3 / 4, 3 / 4, 1 / 2], abs=1e-15)
    assert (net.report.rows_used, net.report.missing_cells) == (8, {"B": 2})


def test_em_is_unbiased_where_dropping_rows_is_not():
    rows = binary(A=0.3, B=("A", 0.9, 0.2)).sample(100_000, seed=0)
    rows["A"] = rows["A"].mask(
        (rows["B"] == "t") & (np.random.default_rng(0).random(len(rows)) < 0.7)
    )
    net, dropped = A_TO_B.fit(rows), A_TO_B.fit(rows, missing="skip")
    assert [net.query("A")["t"], *net["B"].table["t"]] == approx([0.3, 0.9, 0.2], abs=0.01)
    assert net.report.converged
    assert dropped.query("A")["t"] < 0.2
    assert sum(dropped.report.rows_dropped.values()) == rows["A"].isna().sum()
    assert "did not converge" in str(A_TO_B.fit(rows, max_iterations=2).report)


@pytest.mark.parametrize("in_lanes", [True, False])
@given(seed=st.integers(0, 10**6))
def test_em_climbs_to_a_fixed_point_of_enumeration(compiled, monkeypatch, in_lanes, seed):
    if not in_lanes:
        monkeypatch.setattr("bnkit.inference.discrete.rows._MOST_LANE_CELLS", 0)
    world = Enumerated(seed, noisy=0)
    rows = world.rows(25, missing=0.3)
    net = world.net.without_tables().fit(rows, prior="laplace", tolerance=1e-15)
    assert (np.diff(net.report.objectives) > -1e-9).all()
    world.joint = world.joint_of([net[name].table.to_numpy() for name in world.names])
    joints = [world.given(row) for _, row in rows.iterrows()]
    assert net.report.log_likelihood == approx(
        sum(np.log(joint.sum()) for joint in joints), abs=1e-9
    )
    expected = sum(joint / joint.sum() for joint in joints)
    for node, name in enumerate(world.names):
        counts = (
            world.margin(expected, [*world.parents[node], node]).reshape(-1, world.sizes[node]) + 1
        )
        np.testing.assert_allclose(net[name].table, counts / counts.sum(axis=1)[:, None], atol=1e-6)


def test_em_where_every_row_underflows(compiled):
    children = {f"x{at}": ("C", 0.6, 0.4) for at in range(1200)}
    truth = binary(C=0.3, **children)
    rows = truth.sample(60, seed=0)
    hidden = rows.assign(C=rows["C"].mask(rows.index >= 50))
    net = truth.without_tables().fit(hidden, prior="laplace")
    assert net["C"].counts.to_numpy()[0] == approx(
        [(rows["C"] == state).sum() for state in "tf"], abs=1e-3
    )


def test_a_hidden_node_is_found_and_seeded():
    children = dict.fromkeys("WXYZ", ("H", 0.9, 0.15))
    rows = binary(H=0.3, **children).sample(20_000, seed=0).drop(columns="H")
    declared = bnkit.from_dict(
        {
            "nodes": {"H": {"hidden": True, "states": ["a", "b"]}}
            | {n: {"parents": "H"} for n in children}
        }
    )
    net = declared.fit(rows)
    assert sorted(net.query("H").values()) == approx([0.3, 0.7], abs=0.02)
    assert sorted(net["W"].table["t"]) == approx([0.15, 0.9], abs=0.02)
    assert_same_tables(net, declared.fit(rows))


def test_a_formula_needs_no_column_and_cannot_be_contradicted():
    net = bnkit.loads(
        "nodes: {a: {states: 0..1}, b: {states: 0..1}, s: {formula: a + b}, y: {parents: s}}"
    )
    rows = pd.DataFrame({"a": [0, 1, 1], "b": [1, 0, 1], "y": ["p", "q", "q"]})
    assert net.fit(rows, prior="none")["y"].table["q"].tolist() == approx([0.5, 0.5, 1])
    with pytest.raises(bnkit.DataError, match="row 0: .* impossible"):
        net.fit(pd.DataFrame({"a": [0], "b": [None], "s": [2], "y": ["p"]}))


def test_the_report():
    rows = pd.DataFrame({"A": ["x"] * 6 + [None], "B": ["p"] * 4 + ["q"] * 2 + [None]})
    net = bnkit.loads("nodes: {A: {states: [x, y]}, B: {parents: A}}").fit(rows, prior="none")
    report = net.report
    assert net["B"].table.loc["y"].tolist() == [0.5, 0.5]
    assert (report.rows, report.rows_dropped, report.thin_rows) == (
        7,
        {"blank": 1},
        [("B", "A=y", 0)],
    )
    assert report.log_likelihood == approx(4 * np.log(2 / 3) + 2 * np.log(1 / 3))
    assert report.bic == approx(report.log_likelihood - 3 * np.log(6) / 2)
    assert "B | A=y: no data" in str(report)


def test_the_reports_likelihood_covers_noisy_nodes():
    net = bnkit.loads("nodes: {a: {states: [no, yes]}, y: {noisy_or: {a: 0.7}, leak: 0.1}}")
    rows = pd.DataFrame({"a": ["yes", "no", None, "yes"], "y": ["yes", "no", "yes", None]})
    fitted = net.fit(rows)
    assert fitted.report.log_likelihood == approx(fitted.log_likelihood(rows).sum())


@given(st.integers(0, 10**6), st.sampled_from(["none", "bdeu", "laplace"]))
def test_updating_equals_refitting_even_as_states_appear(tmp_path, seed, prior):
    world = Enumerated(seed)
    nodes = {name: {"parents": entry["parents"]} for name, entry in world.schema["nodes"].items()}
    declared, rows = bnkit.from_dict({"nodes": nodes}), world.rows(20, missing=0)
    declared.fit(rows[:3], prior=prior).save(tmp_path / "yesterday.yaml")
    today = bnkit.load(tmp_path / "yesterday.yaml").update(rows[3:])
    assert_same_tables(today, declared.fit(rows, prior=prior), 1e-15)


def test_decay_forgets():
    net = bnkit.example("coin").update({"toss": "tails"}, decay=0.5)
    assert net["toss"].counts.to_numpy().tolist() == [[2, 1.5]]
    with pytest.raises(bnkit.NetworkError, match="decay"):
        net.update({"toss": "tails"}, decay=2)


def test_column_types():
    rows = pd.DataFrame(
        {
            "A": pd.array([10, 2, None], "Int64"),
            "B": [True, False, True],
            "C": pd.Categorical(["low", "high", "low"], ["low", "mid", "high"], ordered=True),
            "when": pd.date_range("2020", periods=3),
        }
    )
    net = bnkit.loads("nodes: {A: , B: , C: }").fit(rows)
    assert [net[name].states for name in "ABC"] == [
        ("2", "10"),
        ("false", "true"),
        ("low", "mid", "high"),
    ]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"A": ["Male", "male"], "B": [1, 1]}, {}, r"both 'Male' and 'male'.*states: \["),
        ({"A": np.arange(88) / 2, "B": 1}, {}, "88 distinct numbers.*`bins`"),
        ({"A": [f"id{n}" for n in range(5000)], "B": 1}, {}, "identifier"),
        ({"A": [1], "C": [1]}, {}, "no column 'B'"),
        ({"A": [None], "B": [1]}, {}, "no values"),
        ({"A": [1, 1], "B": 1, "w": [1, -1]}, {"weights": "w"}, "row 1, column 'w'.*'-1'"),
        ({"A": [1, 1], "B": 1, "w": [1, np.nan]}, {"weights": "w"}, "row 1.*NaN"),
        ({"A": [1], "B": 1, "w": 0}, {"weights": "w"}, "no rows.*weight 0"),
    ],
)
def test_bad_data(rows, options, message):
    with pytest.raises(bnkit.DataError, match=message):
        A_TO_B.fit(pd.DataFrame(rows), **options)


def test_edges_belong_to_the_model(tmp_path):
    net = bnkit.loads("""
        nodes:
          age: {bins: {edges: [13, 60], labels: [child, adult, senior]}, missing_values: [-1]}
          fare: {bins: {quantiles: 4}}
    """).fit({"age": [8, 12.99, 13, 59, 60, -1, None, np.inf], "fare": np.arange(8) * 2.5})
    assert net["age"].counts.to_numpy().tolist() == [[2, 2, 2]]
    assert net["fare"].states == ("<5", "5 to <10", "10 to <15", ">=15")
    net.save(tmp_path / "net.yaml")
    again = bnkit.load(tmp_path / "net.yaml")
    assert again.query("age", {"age": 8}).mode == again.query("age", {"age": "8,5"}).mode == "child"
    assert again.update({"age": [1], "fare": [99]})["fare"].edges == (5, 10, 15)
    assert again.fit({"age": [1] * 4, "fare": [1, 2, 3, 4]})["fare"].edges == (2, 3, 4)


def test_supervised_bins_find_real_steps_and_ignore_noise():
    random = np.random.default_rng(0)
    x = random.uniform(-10, 10, 4000)
    rows = {
        "x": x,
        "noise": random.normal(size=4000),
        "y": random.random(4000) < np.where(abs(x) < 3, 0.9, 0.1),
    }
    net = bnkit.loads(
        "nodes: {x: {bins: {supervised: y}}, noise: {bins: {supervised: y}}, y: }"
    ).fit(rows)
    assert net["x"].edges == approx((-3, 3), abs=0.05)
    assert net["noise"].states == ("any",)


def test_supervised_bins_on_iris_are_wekas():
    from sklearn.datasets import load_iris

    rows = load_iris(as_frame=True).frame
    net = bnkit.NaiveBayes().fit(rows.iloc[:, :4], rows["target"]).network_
    edges = [net[name].edges for name in rows.columns[:4]]
    assert edges == [(5.55, 6.15), (2.95, 3.35), (2.45, 4.75), (0.8, 1.75)]


def test_many_distinct_numbers_bin_alike_in_any_chunks(monkeypatch):
    monkeypatch.setattr("bnkit.learning.binning.MOST_DISTINCT", 256)
    rows = pd.DataFrame(
        {"x": 1e9 + np.random.default_rng(0).normal(size=5000), "y": np.arange(5000) - 2500.5}
    )
    declared = bnkit.loads("nodes: {x: {bins: {quantiles: 4}}, y: {bins: {quantiles: 2}}}")
    whole = declared.fit(rows)
    monkeypatch.setattr("bnkit.data.frames.rows_in_a_chunk", lambda columns: 300)
    assert_same_tables(whole, declared.fit(rows[::-1]))
    assert whole["x"].counts.to_numpy()[0] == approx([1250] * 4, abs=60)


def test_tan_keeps_the_best_tree():
    from sklearn.metrics import mutual_info_score

    rows = standard("child").sample(2000, seed=1).iloc[:, 6:12].astype(str)
    target, *features = rows.columns
    net = bnkit.from_dict({"structure": {"tan": target}}).fit(rows)
    gain = {
        frozenset(pair): sum(
            len(part) * mutual_info_score(*(part[n] for n in pair))
            for _, part in rows.groupby(target)
        )
        for pair in itertools.combinations(features, 2)
    }
    import networkx

    graph = networkx.Graph([(*pair, {"weight": weight}) for pair, weight in gain.items()])
    best = set(map(frozenset, networkx.maximum_spanning_tree(graph).edges))
    assert {frozenset(arc) for arc in net.arcs if target not in arc} == best
    assert all(target in net[name].parents for name in features)


def test_long_work_reports_progress():
    seen = []
    with bnkit.watch_progress(lambda *step: seen.append(step)):
        A_TO_B.fit({"A": [1, None, 2], "B": [1, 2, 2]})
    assert {task for task, _, _ in seen} >= {"Reading the data", "EM iterations"}


def test_forgetting_everything_still_finds_a_hidden_node():
    nodes = {"h": {"hidden": True, "states": ["a", "b"]}} | {
        name: {"parents": "h"} for name in "xyz"
    }
    rows = dict.fromkeys("xyz", ["p"] * 50 + ["q"] * 50)
    assert (
        bnkit.from_dict({"nodes": nodes})
        .fit(rows)
        .update(rows, decay=0)
        .query("y", {"x": "p"})["p"]
        > 0.95
    )


@pytest.mark.parametrize("kind", ["float32", "Float32", "float64"])
def test_a_number_on_an_edge_whatever_its_width(kind):
    net = bnkit.loads("nodes: {a: {bins: {edges: [0.7]}}}").fit({"a": pd.array([0.7], kind)})
    assert net["a"].counts[">=0.7"][0] == net.query("a", {"a": np.float32(0.7)})[">=0.7"] == 1


def test_an_intervention_on_learnt_bins_can_be_saved(tmp_path):
    net = bnkit.loads("nodes: {a: {bins: {quantiles: 2}}}").fit({"a": [1, 2, 3, 4]}).do({"a": 1})
    net.save(tmp_path / "net.yaml")
    assert bnkit.load(tmp_path / "net.yaml").query("a")["<3"] == 1


def test_the_bins_option_makes_a_classifier_of_a_raw_table():
    rows = pd.DataFrame(
        {"x": np.arange(200) / 2, "id": [f"p{n}" for n in range(200)], "y": np.arange(200) >= 60}
    )
    declared = bnkit.loads("structure: {tan: y}\nlearn: {bins: mdl}")
    net = declared.fit(rows)
    assert (net["x"].edges, list(net.report.ignored_columns)) == ((29.75,), ["id"])
    assert declared.evaluate(rows.assign(rare=["z"] + [None] * 199), "y", folds=2).accuracy > 0.95
    with pytest.raises(bnkit.DataError, match="holds numbers, but also '#DIV/0!'"):
        declared.fit(rows.assign(x=["#DIV/0!", *rows["x"][1:]]))
