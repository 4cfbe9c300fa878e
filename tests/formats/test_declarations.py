"""A declaration means what it says, or is refused."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_tables, binary
from pytest import approx

import bnkit

DRUG = "nodes:\n  drug: {table: {no: .5, yes: .5}}\n  y: %s"


def saved(tmp_path, net):
    net.save(tmp_path / "saved.yaml")
    return bnkit.load(tmp_path / "saved.yaml")


def test_noisy_max_keeps_the_listed_order():
    net = bnkit.loads(DRUG % "{states: [low, normal], noisy_max: {drug: [0.1, 0.9]}, leak: [1, 0]}")
    assert net.query("y", {"drug": "yes"})["normal"] == approx(0.9)


@pytest.mark.parametrize(
    ("states", "effect"),
    [
        ("[Present, Absent]", 0),
        ("[absent, present]", 1),
        ("[1, 0]", 0),
        ("[1, 2]", 1),
        ("[ok, broken]", 1),
    ],
)
def test_only_a_whole_known_pair_is_turned_round(states, effect):
    net = bnkit.loads(DRUG % f"{{states: {states}, noisy_or: {{drug: 0.9}}}}")
    assert net.query("y", {"drug": "yes"}).to_numpy()[effect] == approx(0.9)


def test_half_a_known_pair_is_ambiguous(tmp_path):
    with pytest.raises(bnkit.NetworkError, match=r"ambiguous.*grades: \[ok, broken\]"):
        bnkit.loads(DRUG % "{states: [broken, ok], noisy_or: {drug: 0.9}}")
    net = bnkit.loads(DRUG % "{states: [broken, ok], grades: [broken, ok], noisy_or: {drug: 0.9}}")
    assert saved(tmp_path, net).query("y", {"drug": "no"})["ok"] == 0


def test_a_blank_can_be_a_state(tmp_path):
    net = saved(
        tmp_path,
        bnkit.loads('nodes: {a: {states: {no: "", yes: x}}, b: {states: {no: "", yes: x}}}'),
    )
    rows = pd.DataFrame({"a": ["x", np.nan, None, "", "X"], "b": ["x", None, "x", " ", "x"]})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_excel(tmp_path / "rows.xlsx", index=False)
    for data in (rows, rows.astype("category"), tmp_path / "rows.csv", tmp_path / "rows.xlsx"):
        assert net.fit(data)["a"].counts.to_numpy().tolist() == [[3, 2]]
    fitted = net.fit(rows)
    assert [fitted.query("a", {"a": value})["no"] == 1 for value in ("", np.nan, None)] == [
        True,
        True,
        False,
    ]
    assert bnkit.loads("nodes: {a: {states: {no: , yes: x}}}").fit(rows).report.rows_used == 2


NUMBERS = """nodes:
  a: {states: 1..3, table: uniform}
  load: {bins: {edges: [-5, 20]}, table: [.2, .3, .5]}
  y: %s"""


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("{states: [no yes]}", r"did you mean \[no, yes\]"),
        ("{states: [low; high]}", r"did you mean \[low, high\]"),
        ("{states: [1..6]}", "states: 1..6, without brackets"),
        ("{missing_values: [-1 -9]}", r"did you mean \[-1, -9\]"),
        ("{formula: a == 1 or 2}", "did you mean a == 1 or a == 2"),
        ("{formula: a > 1 and -3}", "-3 stands alone"),
        ("{formula: load > 20}", "by < or >= with one of -5, 20"),
        ("{formula: load >= 10}", "cannot tell that about 10"),
        ("{states: [x, y], table: [0.5, 0.5], counts: [90, 10]}", "4:.*edited.*delete `counts`"),
        ("{states: [x, y], table: [0.5, 0.5], deterministic: true}", "only 0 and 1"),
    ],
)
def test_slips_are_refused_with_the_likely_meaning(node, message):
    with pytest.raises(bnkit.NetworkError, match=message):
        bnkit.loads(NUMBERS % node)


def test_what_only_looks_like_a_slip_is_kept(tmp_path):
    assert saved(tmp_path, bnkit.loads(NUMBERS % '{states: ["no yes"]}'))["y"].states == ("no yes",)
    assert (
        bnkit.loads(NUMBERS % "{states: [x, y], table: [0.9, 0.1], counts: [90, 10]}").query("y")[
            "x"
        ]
        == 0.9
    )


@pytest.mark.parametrize("node", ["{states: [very low], table: [1]}", "{formula: a == 1 or 2}"])
def test_format_1_saved_these_and_they_keep_their_meaning(tmp_path, node):
    net = saved(tmp_path, bnkit.loads("bnkit: 1\n" + NUMBERS % node))
    assert net.query("y").to_numpy()[-1] == approx(1)


@pytest.mark.parametrize(
    ("formula", "chance"),
    [("load >= 20", 0.5), ("20 > load", 0.5), ("-5 <= load < 20", 0.3), ("load < 2 * -2.5", 0.2)],
)
def test_a_formula_compares_bins_with_their_edges(formula, chance):
    assert bnkit.loads(NUMBERS % f"{{formula: {formula}}}").query("y")["yes"] == approx(chance)


def test_python_values_keep_their_labels_or_are_refused():
    table = pd.Series({"b": 0.3, "a": 0.7})
    assert (
        bnkit.from_dict({"nodes": {"x": {"states": ["a", "b"], "table": table}}}).query("x")["a"]
        == 0.7
    )
    with pytest.raises(bnkit.NetworkError, match="a set has no order"):
        bnkit.from_dict({"nodes": {"x": {"states": {"a", "b"}, "table": [0.3, 0.7]}}})


@pytest.fixture
def expert(tmp_path):
    binary(A=0.3, B=("A", 0.9, 0.2)).save(tmp_path / "t.bif")
    return tmp_path / "t.bif"


ROWS = pd.DataFrame({"A": ["t"] * 10, "B": list("tf") * 5})


def test_nothing_pretends_to_learn_an_experts_tables(expert):
    with pytest.raises(bnkit.NetworkError, match="nothing to learn"):
        bnkit.NetworkClassifier(expert, "B").fit(ROWS[["A"]], ROWS["B"])
    with pytest.raises(bnkit.NetworkError, match="nothing to learn"):
        bnkit.load(expert).evaluate(ROWS, "B", folds=5)
    assert bnkit.load(expert).without_tables().evaluate(ROWS, "B", folds=5).rows == 10


def test_a_strength_lets_data_refine_a_loaded_network(expert):
    net = bnkit.load(expert).update(ROWS, strength=10)
    assert net.query("A")["t"] == approx(0.65)
    classifier = bnkit.NetworkClassifier(expert, "B", strength=10).fit(ROWS[["A"]], ROWS["B"])
    assert_same_tables(classifier.network_, net)


def test_a_node_that_the_file_calls_deterministic_stays(tmp_path):
    bnkit.example("asia").save(tmp_path / "asia.xdsl")
    net = saved(tmp_path, bnkit.load(tmp_path / "asia.xdsl"))
    rows = net.sample(200, seed=0)
    for data in (rows, rows.drop(columns="either")):
        assert net.without_tables().fit(data)["either"].table.equals(net["either"].table)


def test_genies_own_asia_keeps_its_gate(corpus):
    net = bnkit.load(corpus / "formats" / "xdsl" / "mb_Asia.xdsl")
    fitted = net.without_tables().fit(net.sample(200, seed=0))
    [gate] = [name for name in fitted if fitted[name].kind == "deterministic"]
    assert fitted[gate].table.equals(net[gate].table)


def test_options_that_would_do_nothing_are_refused():
    net, rows = bnkit.example("asia"), {"lung": ["yes", "no"], "xray": "no"}
    for ask, message in (
        (
            lambda: net.log_likelihood(rows, class_prior="nonsense"),
            "'class_prior' is not an option",
        ),
        (lambda: net.impute(rows, class_prior="uniform"), "'class_prior' is not an option"),
        (lambda: net.draw(title="x"), "'title' is not an option"),
        (lambda: net.evaluate(rows, "lung", prior="laplace"), "prior would be ignored"),
    ):
        with pytest.raises(bnkit.NetworkError, match=message):
            ask()


def test_containing_a_node_agrees_with_getting_it():
    asia = bnkit.example("asia")
    assert ("LUNG" in asia, asia["LUNG"].name, "lungs" in asia, ["lung"] in asia) == (
        True,
        "lung",
        False,
        False,
    )
