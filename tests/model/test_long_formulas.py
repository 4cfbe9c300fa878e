"""Formulas over many parents, against the binomial distribution and Python's own arithmetic."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binom

import bnkit


def parts(count, formula, **keys):
    nodes = {f"c{at}": {"table": {"no": 0.9, "yes": 0.1}} for at in range(count)}
    return bnkit.from_dict({"nodes": nodes | {"y": {"formula": formula(list(nodes)), **keys}}})


@pytest.fixture(scope="module")
def two_of_25():
    return parts(25, lambda names: " + ".join(names) + " >= 2")


def test_every_question_about_two_out_of_25(two_of_25, tmp_path):
    net, fails = two_of_25, binom.sf(1, 25, 0.1)
    blamed = 0.1 * binom.sf(0, 24, 0.1) / fails
    assert net.query("y")["yes"] == approx(fails)
    assert net.marginals({"y": "yes"})["c7"]["yes"] == approx(blamed)
    assert net.most_probable({"y": "yes"}).probability == approx(0.1**2 * 0.9**23 / fails)
    assert net.sensitivity("y", "yes")["derivative"].max() == approx(binom.pmf(1, 24, 0.1))
    rows = net.sample(200, {"y": "yes"}, seed=0)
    assert ((rows.drop(columns="y") == "yes").sum(axis=1) >= 2).all()
    blank = rows[:3].where(np.tile(rows.columns == "y", (3, 1)))
    assert ((net.impute(blank) == "yes").sum(axis=1) == 3).all()
    assert net.predict_proba(blank, "c0")["yes"].tolist() == approx([blamed] * 3)
    learnt = net.without_tables().fit(rows, prior="none")
    assert learnt.report.log_likelihood == approx(learnt.log_likelihood(rows).sum())
    net.save(tmp_path / "net.yaml")
    assert bnkit.load(tmp_path / "net.yaml").to_dict() == net.to_dict()


def test_edits_keep_it_a_formula_or_say_why_not(two_of_25, tmp_path):
    net = two_of_25.renamed({"c1": "pump 1"}, states={"c2": {"yes": "down"}})
    net = net.with_state("c3", "seized", like="yes")
    assert net["y"].kind == "formula"
    assert net.do({"c3": "seized"}).query("y", {"c2": "down"})["yes"] == 1
    assert net.query("y")["yes"] == approx(two_of_25.query("y")["yes"])
    assert two_of_25.compare(two_of_25).tables.empty and "table" not in net["y"].to_dict()
    with pytest.raises(bnkit.TooLargeError):
        net.with_state("y", "maybe", probability=0.1)
    for written_out in (lambda: net["y"].table, lambda: two_of_25.save(tmp_path / "net.bif")):
        with pytest.raises(bnkit.TooLargeError, match="y: .*keep it a formula"):
            written_out()
    with pytest.raises(bnkit.NetworkError, match="can give that state"):
        net.without_state("y", "yes")


def test_a_sum_of_two_hundred():
    assert parts(200, "+".join).query("y").to_numpy() == approx(binom.pmf(range(201), 200, 0.1))


def test_a_term_that_fails_matters_only_where_it_is_read():
    guarded = parts(30, lambda names: "1 / ({0}) if {0} else 0".format("+".join(names)))
    assert guarded.query("y")["0.5"] == approx(binom.pmf(2, 30, 0.1))
    guarded = parts(30, lambda names: "{0} > 0 and 10 / ({0}) < 3".format("+".join(names)))
    assert guarded.query("y")["yes"] == approx(binom.sf(3, 30, 0.1))
    with pytest.raises(bnkit.NetworkError, match="fails for c0=no, c1=no.*division by zero"):
        parts(30, lambda names: f"1 / ({'+'.join(names)})")


def test_parents_may_be_declared_in_any_order():
    shuffled = [f"c{at}" for at in np.random.default_rng(0).permutation(40)]
    assert parts(40, " or ".join, parents=shuffled).query("y")["no"] == approx(0.9**40)


@pytest.mark.parametrize("count", [2, 12])
def test_a_truth_and_the_number_one_are_told_apart(count):
    assert parts(count, lambda c: f"min({', '.join(c)}) if c0 else 1")["y"].states == ("0", "1")
    assert parts(count, lambda c: f"max({', '.join(c)})")["y"].states == ("no", "yes")


def test_too_many_running_totals_are_refused():
    with pytest.raises(bnkit.TooLargeError, match="y: .*running totals"):
        parts(40, lambda names: " + ".join(f"{2**at} * {name}" for at, name in enumerate(names)))


NAMES = [f"x{at}" for at in range(7)]
terms = st.recursive(
    st.sampled_from([*NAMES, "1", "2"]),
    lambda inner: st.builds(
        lambda shape, each: shape.format(*each),
        st.sampled_from(
            [
                "({} + {} - {})",
                "({} * {} + {})",
                "min({}, {}, {})",
                "max({}, -{})",
                "({} if {} > 1 else {})",
                "(({} >= {}) + ({} == 2))",
                "(1 + ({} > x0 and {} > x3 or {} > x6))",
                "(abs({}) % 3)",
                "(1 * ({} in (0, {})))",
            ]
        ),
        st.tuples(inner, inner, inner),
    ),
    max_leaves=8,
)


@given(terms, terms)
def test_a_formula_gives_what_python_does(first, second):
    text = f"{first} + {' + '.join(NAMES)} - {second}"
    nodes = {name: {"states": [0, 1, 2], "table": [0.5, 0.3, 0.2]} for name in NAMES}
    net = bnkit.from_dict({"nodes": nodes | {"y": {"parents": NAMES, "formula": text}}})
    code, cases = compile(text, "", "eval"), list(itertools.product(range(3), repeat=7))
    expected = np.array([eval(code, dict(zip(NAMES, case, strict=True))) for case in cases])
    assert net["y"].table.idxmax(axis=1).astype(int).tolist() == expected.tolist()
    chances = np.array([0.5, 0.3, 0.2])[np.array(cases)].prod(axis=1)
    assert net.query("y").to_dict() == approx(
        {str(v): chances[expected == v].sum() for v in expected}
    )
