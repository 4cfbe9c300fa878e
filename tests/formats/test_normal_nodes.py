import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixed_oracle import Mixed
from pytest import approx

import bnkit
from bnkit import NetworkError

SWITCH = "nodes:\n  s: {table: {no: 0.25, yes: 0.75}}\n  x: {normal: {mean: 1, sd: 2}}\n  y: "


@given(st.integers(0, 10**6))
def test_yaml_loses_no_bit_and_hugin_only_the_last(tmp_path_factory, seed):
    folder, expert = tmp_path_factory.mktemp("nets"), Mixed(seed).net
    for net in (expert, expert.without_tables().fit(expert.sample(30, seed=0))):
        for name in ("net.yaml", "net.net"):
            net.save(folder / name)
        assert bnkit.load(folder / "net.yaml").to_dict() == net.to_dict()
        assert bnkit.from_dict(net.to_dict()).compare(net).tables.empty
        assert bnkit.load(folder / "net.net").compare(net).tables.empty


@pytest.mark.parametrize(
    ("node", "rows"),
    [
        ("{normal: {mean: 50 + 0.1 * x, sd: 8}}", [[50, 0.1, 8]]),
        ("{normal: {mean: -(x - 2) / 4 * 2, sd: sqrt(2 ** 2)}}", [[1, -0.5, 2]]),
        ("{normal: {mean: 5%, sd: 1/4}}", [[0.05, 0.25]]),
        ("{normal: {mean: 3 * s * x + s, sd: 2 if s else 1}}", [[0, 0, 1], [1, 3, 2]]),
        ("{formula: x if s == 'yes' else 7}", [[7, 0, 0], [0, 1, 0]]),
        ("{formula: x / s if s else 0}", [[0, 0, 0], [0, 1, 0]]),
        (
            "{parents: [s], normal: {yes: {mean: x, sd: 1}, _: {mean: 2, sd: 0}}}",
            [[2, 0, 0], [0, 1, 1]],
        ),
        ("{normal: {mean: 1, slopes: {x: 2}, sd: 3}}", [[1, 2, 3]]),
    ],
)
def test_the_ways_to_write_a_line(node, rows):
    net = bnkit.loads(SWITCH + node)
    assert net["y"].is_continuous and net["y"].table.to_numpy() == approx(np.array(rows))
    assert bnkit.from_dict(net.to_dict())["y"].table.equals(net["y"].table)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("{normal: {mean: 0, sd: -1}}", r"4:29: y: the sd is -1, but cannot be negative"),
        ("{normal: {mean: 0, sd: 1 - 2 * s}}", "negative, for s=yes"),
        ("{normal: {mean: .inf, sd: 1}}", "4:22: y: expected"),
        ("{normal: {mean: x / s, sd: 1}}", "division by zero, for s=no"),
        ("{normal: {mean: x * x, sd: 1}}", "'x \\* x' is not linear"),
        ("{formula: x > 3}", "not linear"),
        ("{formula: 1 if x else 0}", "not linear"),
        ("{normal: {mean: 0, sd: x}}", "sd cannot depend on a continuous"),
        ("{normal: {mean: z, sd: 1}}", "'z' is not a node"),
        ("{normal: {mean: 0, variance: 1}}", "not the variance"),
        ("{normal: {mean: 0, std: 1}}", "did you mean 'sd'"),
        ("{normal: {mean: 0}}", "needs its `sd`"),
        ("{normal: {mean: 1,5, sd: 1}}", "decimals with a point"),
        ("{normal: [0, 1]}", "write it as"),
        ("{normal: {mean: learn, sd: 1}}", "learnt together"),
        ("{parents: [s], normal: {no: {mean: 0, sd: 1}}}", "no row covers 'yes'"),
        ("{normal: {no: {mean: 0, sd: 1}, yes: {mean: 0, sd: 1}}}", "list the discrete `parents`"),
        ("{normal: learn, states: [a, b]}", "has no `states`"),
        ("{normal: learn, bins: {quantiles: 3}}", "has no `bins`"),
        ("{parents: [x], states: [a, b]}", "discrete node cannot have a continuous parent"),
        ("{noisy_or: {x: 0.5}}", "discrete node cannot have a continuous parent"),
        ("{normal: {mean: \"__import__('os').getpid()\", sd: 1}}", "y: "),
    ],
)
def test_a_fault_is_named_at_its_place(node, message):
    with pytest.raises(NetworkError, match=message):
        bnkit.loads(SWITCH + node)


def test_names_that_no_formula_can_hold_are_saved_as_slopes(tmp_path):
    names = ["a`b", "inf", "Solar.R", *(f"feature number {n}" for n in range(80))]
    data = dict(zip([*names, "y"], np.random.default_rng(0).normal(size=(84, 300)), strict=True))
    nodes = {name: {"normal": "learn"} for name in names}
    for parents in (names[:1], names[1:3], names[3:]):
        net = bnkit.from_dict({"nodes": nodes | {"y": {"parents": parents, "normal": "learn"}}})
        net.fit(data).save(tmp_path / "net.yaml")
        assert bnkit.load(tmp_path / "net.yaml")["y"].table.equals(net.fit(data)["y"].table)


def test_numbers_that_were_edited_beside_their_moments_are_refused():
    saved = bnkit.loads("nodes: {x: {normal: learn}}").fit({"x": [1, 2, 6]}).to_dict()
    saved["nodes"]["x"]["normal"]["mean"] = 3.5
    with pytest.raises(NetworkError, match="delete `moments`"):
        bnkit.from_dict(saved)


def test_hugin_writes_variances(corpus):
    net = bnkit.load(corpus / "formats/net/CG_amidst_Example.net")
    assert net["D"].table.to_numpy() == approx(np.array([[2, 2, 1], [0.5, 1.5, 2**0.5]]))
    assert net.query("E", {"A": "State 1"}).variance == approx(1.4 + 4.2**2 * 0.75)


HUGIN = """continuous node x { } node s { states = ("a" "b"); } continuous node y { label = "Y"; }
potential (s) { data = (1 1); } potential (x) { data = normal(-1e1, 4); }
potential (y | x s) { data = (normal (- x + -2.5 , 0) %s); }"""


def test_hugins_terms_may_come_in_any_order(tmp_path):
    (path := tmp_path / "net.net").write_text(HUGIN % "NORMAL(x*2 - 1E-1*x, .25)")
    assert bnkit.load(path)["y"].table.to_numpy() == approx(
        np.array([[-2.5, -1, 0], [0, 1.9, 0.5]])
    )
    faults = {
        "": "1 distributions for 2 rows",
        "normal(1, -1)": "a variance is a number",
        "normal(s, 1)": "'s' is not one of its continuous parents",
        "normal(x * x, 1)": "no sum of terms",
        "normal(, 1)": "no sum of terms",
        "0.5 0.5": "expected normal",
    }
    for text, message in faults.items():
        path.write_text(HUGIN % text)
        with pytest.raises(NetworkError, match=f"net.net:3: y: .*{message}"):
            bnkit.load(path)


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "xdsl", "uai"])
def test_a_format_without_continuous_nodes_refuses_them(suffix, tmp_path):
    with pytest.raises(NetworkError, match="cannot hold continuous nodes, such as E, D"):
        bnkit.example("waste").save(tmp_path / f"waste.{suffix}")
    with pytest.raises(NetworkError, match="pgmpy cannot hold"):
        bnkit.example("waste").to_pgmpy()
    assert not list(tmp_path.iterdir())
