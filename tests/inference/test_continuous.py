import itertools
import math
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mixed_oracle import Mixed
from oracle import STANDARD
from pytest import approx
from scipy.stats import norm

import bnkit
from bnkit import EvidenceError, ImpossibleEvidenceError, NetworkError, TooLargeError

seeds = st.integers(0, 10**6)
HUGIN = {"W": "industrial", "C": -0.9, "L": 1.1}
POINT_MASS = """
nodes:
  H: {table: {none: 0.7, any: 0.3}}
  D: {parents: [H], normal: {none: {mean: 0, sd: 0}, any: {mean: 1, sd: 0.5}}}
"""


def normal(mean, sd):
    return {"normal": {"mean": mean, "sd": sd}}


def network(**nodes):
    return bnkit.from_dict({"nodes": nodes})


@pytest.fixture(scope="module")
def waste():
    return bnkit.example("waste")


def test_waste_has_its_published_answers(waste, both_speeds):
    metal = waste.query("Mout")
    assert (metal.mean, metal.sd, metal.method) == (approx(2.825), approx(0.860298), "exact")
    assert 1 - metal.cdf(6) == approx(0.016943380) == metal.sf(6)
    assert metal.quantile(0.95) == approx(4.664988)
    found = waste.marginals(HUGIN)
    assert found["B"]["stable"] == approx(0.0122527598)
    assert (found["Mout"].mean, found["Mout"].sd) == approx((4.107667, 0.343772), abs=1e-6)
    assert waste.log_probability(HUGIN) == approx(-3.813723887, abs=1e-9)
    assert waste.log_probability({"E": -3.9}) == approx(3.186894346, abs=1e-9)
    assert waste.probability({"E": -3.9}) > 1


def test_evidence_far_from_every_component_does_not_underflow(waste, both_speeds):
    assert waste.log_probability({"E": -2}) == approx(-11249.645972857, abs=1e-8)
    best, metal = waste.most_probable({"E": -2}), waste.query("Mout", {"E": -2})
    assert best.states == {"B": "stable", "F": "defect", "W": "household"}
    assert best.probability == approx(0.85)
    assert (metal.mean, metal.sd) == approx((3.65, 0.428369), abs=1e-6)
    assert waste.query("W", {"E": -2, "F": ["intact"]})["household"] == 1


def test_an_exact_sum():
    net = network(A=normal(10, 2), B=normal(20, 3), T={"formula": "A + B"})
    found = net.query("A", {"T": 36})
    assert (found.mean, found.variance) == approx((11.846154, 36 / 13))
    assert net.query("B", {"T": 0.3, "A": 0.1}).sd == 0
    both = norm.logpdf(0.1, 10, 2) + norm.logpdf(0.2, 20, 3)
    assert net.log_probability({"A": 0.1, "B": 0.2, "T": 0.3}) == approx(both)
    assert net.probability({"A": 1, "B": 2, "T": 3.0001}) == 0
    with pytest.raises(ImpossibleEvidenceError, match="A=1, B=2, T=4 cannot hold together"):
        net.with_node("C", **normal(0, 1)).query("A", {"A": 1, "B": 2, "T": 4, "C": 0})


def test_a_point_mass_outweighs_any_density():
    net = bnkit.loads(POINT_MASS)
    assert net.query("H", {"D": 0})["none"] == 1 and net.query("H", {"D": 1e-30})["none"] == 0
    assert net.probability({"D": 0}) == approx(0.7)
    dose = net.query("D")
    assert dose.cdf(0) - dose.cdf(-1e-12) == approx(0.7)
    assert dose.quantile([0.01, 0.5, 0.7]).tolist() == [0, 0, 0]
    assert dose.quantile(0.85) == approx(1) and dose.pdf(1) == approx(0.3 * norm.pdf(0, 0, 0.5))
    assert net.explain("H", {"D": 0}).bayes_table["likelihood"].tolist() == approx([1, 0])


def test_point_masses_that_rule_each_other_out():
    net = bnkit.loads(POINT_MASS).with_node("G", formula="H == 'any'")
    net = net.with_node(
        "E", parents=["G"], normal={"yes": {"mean": 0, "sd": 0}, "no": {"mean": 0, "sd": 2}}
    )
    none, some = 0.7 * norm.pdf(0, 0, 2), 0.3 * norm.pdf(0, 1, 0.5)
    assert net.query("H", {"D": 0, "E": 0})["none"] == approx(none / (none + some))
    assert net.probability({"D": 0, "E": 0}) == approx(none + some)
    assert net.probability({"D": 0, "G": "yes"}) == approx(some)


def agrees(oracle, evidence):
    net, marginals = oracle.net, oracle.net.marginals(evidence)
    assert net.log_probability(evidence) == approx(oracle.log_density(evidence), abs=1e-8)
    for name in oracle.discrete:
        for found in (net.query(name, evidence), marginals[name]):
            assert found.to_numpy() == approx(oracle.chances(name, evidence), abs=1e-9)
    for name in oracle.continuous:
        expected = oracle.mixture(name, evidence)
        for found in (net.query(name, evidence), marginals[name]):
            assert (found.mean, found.sd) == approx(expected.moments, abs=1e-9)
            assert found.cdf(0.31) == approx(expected.cdf(0.31), abs=1e-9)
        for share in (0.013, 0.77):
            value = found.quantile(share)
            assert expected.cdf(value - 1e-7) <= share <= expected.cdf(value + 1e-7)
    if hidden := [name for name in oracle.discrete if not isinstance(evidence.get(name), str)]:
        for over in (None, hidden[:1]):
            best = max(oracle.joint(over or hidden, evidence).values())
            assert net.most_probable(evidence, over).probability == approx(best)


@settings(max_examples=120)
@given(seeds, st.sampled_from([0, 0.2, 0.6]))
def test_every_question_agrees_with_the_oracle(compiled, seed, exact):
    oracle = Mixed(seed, exact)
    evidence = oracle.evidence()
    if oracle.discrete and seed % 3 == 0:
        weights = {state: 0.1 + at for at, state in enumerate(oracle.states["d0"])}
        evidence["d0"] = bnkit.Likelihood(weights)
    agrees(oracle, evidence)


@settings(max_examples=25)
@given(seeds)
def test_large_plans_take_the_blocks_too(compiled, monkeypatch, seed):
    monkeypatch.setattr("bnkit.engine.plans.MOST_WORK", (0, 0))
    monkeypatch.setattr("bnkit.engine.plans.MOST_KEPT_WORK", (0, 0))
    monkeypatch.setattr("bnkit.engine.plans._FEW_VARIABLES", 0)
    oracle = Mixed(seed, exact=0)
    far = {k: 40 * v if k in oracle.continuous else v for k, v in oracle.evidence().items()}
    agrees(oracle, far)


@given(seeds)
def test_evidence_that_no_world_allows_is_impossible(compiled, seed):
    oracle = Mixed(seed, exact=0.7)
    evidence = oracle.evidence() | oracle.evidence()
    if oracle.worlds(evidence):
        agrees(oracle, evidence)
        return
    assert oracle.net.log_probability(evidence) == -math.inf
    asks = [lambda name=name: oracle.net.query(name, evidence) for name in oracle.net]
    for ask in [
        *asks,
        lambda: oracle.net.marginals(evidence),
        lambda: oracle.net.sample(1, evidence),
    ]:
        with pytest.raises(ImpossibleEvidenceError) as caught:
            ask()
        assert not oracle.worlds(caught.value.findings)


@settings(max_examples=20)
@given(seeds)
def test_samples_follow_the_joint_posterior(compiled, seed):
    oracle = Mixed(seed)
    evidence = oracle.evidence(0.35)
    rows, (worlds, weights) = oracle.net.sample(20_000, evidence, seed=1), oracle.weighed(evidence)
    blend = oracle.random.standard_normal(len(oracle.continuous))
    means, variances = np.array([(blend @ w.means, blend @ w.covariance @ blend) for w in worlds]).T
    drawn = rows[oracle.continuous].to_numpy() @ blend
    for value in np.quantile(drawn, [0.2, 0.7]) + 1e-5:
        expected = weights @ norm.cdf(value, means, np.sqrt(variances.clip(1e-20)))
        assert (drawn <= value).mean() == approx(expected, abs=0.02)
    assert all((rows[name] == value).all() for name, value in evidence.items())


@settings(max_examples=15)
@given(seeds)
def test_weighting_is_within_its_error(compiled, seed):
    oracle = Mixed(seed, exact=0)
    evidence = oracle.evidence(0.35)
    found = oracle.net.marginals(evidence, "weighting", samples=20_000)
    for name in oracle.continuous:
        mean, sd = oracle.mixture(name, evidence).moments
        assert found[name].mean == approx(mean, abs=5 * found[name].error + 0.01 * sd + 1e-9)
    for name in oracle.discrete:
        gaps = abs(found[name].to_numpy() - oracle.chances(name, evidence))
        assert (gaps <= 5 * found[name].error).all()


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-9), (1e9, 1), (0, 1e30)])
def test_units_change_nothing(shift, scale):
    def answers(shift, scale):
        rows = {state: {"mean": shift + at * scale, "sd": scale} for at, state in enumerate("ab")}
        net = network(
            s={"table": {"a": 0.3, "b": 0.7}},
            x={"parents": ["s"], "normal": rows},
            y=normal("x", scale / 2),
        )
        found, seen = net.query("x", {"y": shift + scale / 4}), {"y": shift + scale / 4}
        ends = (np.array([found.mean, found.quantile(0.9)]) - shift) / scale
        return [*ends, found.sd / scale, net.query("s", seen)["a"]]

    assert answers(shift, scale) == approx(answers(0, 1), abs=1e-6)


def test_variances_far_apart_keep_their_digits():
    net = network(x=normal(0, 1), y=normal("x", 1e-9))
    assert net.query("x", {"y": 0.5}).sd == approx(1e-9, rel=1e-6, abs=0)
    vague = network(b=normal(0, 1e9), a=normal(3, 1), t=normal("a + b", 1), u={"formula": "t - b"})
    found = vague.marginals()
    assert [found[name].sd for name in "abu"] == approx([1, 1e9, math.sqrt(2)])
    assert vague.query("a", {"u": 5}).mean == approx(4)


def test_a_chain_of_formulas_stays_stable():
    nodes = {"x0": normal(7, 2)} | {
        f"x{n}": {"formula": f"1 + x{n - 1} / 2"} for n in range(1, 200)
    }
    nodes |= {"a": normal("x199", 1), "b": normal("x199 + a", 1), "c": normal("x199 + a + b", 1)}
    first = network(**nodes).marginals({"c": 1.0})["x0"]
    assert (first.mean, first.sd) == approx((7, 2))


def test_a_long_chain_takes_linear_memory(compiled):
    nodes = {f"x{n}": normal(f"0.5 * x{n - 1}" if n else 0, 1) for n in range(10_000)}
    net = network(**nodes)
    network(x=normal(0, 1)).query("x")
    tracemalloc.start()
    found = net.marginals({"x9999": 2.0})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert (found["x9998"].mean, found["x9998"].sd) == approx((1, 1))
    assert (found["x5000"].mean, found["x5000"].variance) == approx((0, 4 / 3))
    assert net.log_probability({"x9999": 2.0}) == approx(norm.logpdf(2, 0, math.sqrt(4 / 3)))


@pytest.mark.parametrize("name", ["ecoli70", "arth150", "magic-irri"])
def test_pgmpy_agrees_on_its_gaussian_networks(name, compiled):
    from pgmpy.models import LinearGaussianBayesianNetwork

    theirs = LinearGaussianBayesianNetwork.load(str(STANDARD / f"{name}.json"))
    net = bnkit.from_pgmpy(theirs)
    row = net.sample(1, seed=0).iloc[:, ::2]
    names, means, covariance = theirs.predict_probability(row)
    found = net.marginals(row)
    assert [found[node].mean for node in names] == approx(means[0], abs=1e-5)
    assert [found[node].variance for node in names] == approx(np.diag(covariance), abs=1e-5)
    assert bnkit.from_pgmpy(net.to_pgmpy()).to_dict() == net.to_dict()


def switched_sum(count):
    nodes = {f"s{n}": {"table": {"no": 0.5, "yes": 0.5}} for n in range(count)}
    nodes |= {f"x{n}": normal(f"root + s{n}", 1) for n in range(count)}
    return network(root=normal(0, 1), **nodes)


def test_too_many_components_are_refused_with_what_can_answer():
    net = switched_sum(40)
    assert net.marginals()["x7"].variance == approx(2.25)
    net = net.with_node("total", formula=" + ".join(f"x{n}" for n in range(40)))
    with pytest.raises(TooLargeError, match=r"1.1e\+12 components.*s0, s1.*method='weighting'"):
        net.query("total")
    found = net.query("root", {"total": 60.0}, "weighting", samples=20_000)
    assert found.mean == approx(40 * 40 / (1600 + 50), abs=0.01) and found.method == "weighting"
    assert net.query("total", {f"s{n}": "yes" for n in range(40)}).mean == approx(40)
    with pytest.raises(NetworkError, match="gibbs cannot take continuous"):
        net.query("root", method="gibbs")


def test_weighting_does_not_pass_over_a_rare_point_mass():
    rows = {"no": {"mean": 0, "sd": 0}, "yes": {"mean": 0, "sd": 1}}
    nodes = {f"s{n}": {"table": {"no": 0.5, "yes": 0.5}} for n in range(30)}
    nodes |= {f"x{n}": {"parents": [f"s{n}"], "normal": rows} for n in range(30)}
    net = network(**nodes, total={"formula": " + ".join(f"x{n}" for n in range(30))})
    with pytest.raises(bnkit.ApproximationError, match="point mass"):
        net.query("s0", {"total": 0}, "weighting", samples=1000)


def test_many_switches_cost_little_if_no_block_joins_them(compiled):
    moves, nodes = np.array([[0.9, 0.1], [0.2, 0.8]]), {"s0": {"table": {0: 0.5, 1: 0.5}}}
    nodes |= {
        f"s{n}": {"states": [0, 1], "parents": [f"s{n - 1}"], "table": dict(enumerate(moves))}
        for n in range(1, 300)
    }
    net = network(**nodes, **{f"y{n}": normal(f"3 * s{n}", 1) for n in range(300)})
    readings, belief, log = np.random.default_rng(0).normal(1, 2, 300), np.array([0.5, 0.5]), 0
    for step, reading in enumerate(readings):
        belief = (belief @ moves if step else belief) * norm.pdf(reading, [0, 3])
        log, belief = log + math.log(belief.sum()), belief / belief.sum()
    evidence = {f"y{n}": reading for n, reading in enumerate(readings)}
    assert net.log_probability(evidence) == approx(log)
    assert net.marginals(evidence)["s299"].to_numpy() == approx(belief)


def test_do_cuts_a_continuous_node_off(waste, tmp_path):
    forced = waste.do({"D": 3})
    assert forced.query("L").mean == 1.5 and forced.query("F")["defect"] == approx(0.05)
    assert "do(D=3)" in repr(forced.query("L")) and forced["D"].kind == "intervened"
    drawn = waste.do({"D": {"mean": 3, "sd": 2}})
    drawn.save(tmp_path / "drawn.yaml")
    assert bnkit.load(tmp_path / "drawn.yaml").query("L").variance == approx(1.25)
    assert pickle.loads(pickle.dumps(forced)).query("D").sd == 0
    with pytest.raises(EvidenceError, match="D: the sd is -1"):
        waste.do({"D": {"mean": 3, "sd": -1}})


def test_explain_takes_each_finding_away(waste):
    why = waste.explain("Mout", HUGIN)
    assert why.components["weight"] @ why.components["mean"] == approx(4.107667)
    without = waste.query("Mout", {"W": "industrial", "L": 1.1})
    assert why.findings.loc["C", ["without", "sd_without"]].tolist() == approx(
        [without.mean, without.sd]
    )
    assert (
        "Integrate out E, D, Min" in repr(why)
        and why.to_dict()["findings"]["L"]["direction"] == "down"
    )
    why = waste.explain("B", HUGIN)
    assert why.log_marginal_likelihood == approx(-3.813723887)
    assert why.bayes_table["posterior"]["stable"] == approx(0.0122527598)


def information(joint, step):
    joint = joint * step
    apart = joint.sum(axis=0) * joint.sum(axis=1, keepdims=True)
    return (joint * np.log2(np.where(joint > 1e-150, joint / (apart + 1e-300), 1))).sum()


def test_next_observation_agrees_with_a_grid(compiled):
    rows = {"a": {"mean": 0, "sd": 1}, "b": {"mean": 2, "sd": 0.3}}
    lines = {"a": {"mean": "x", "sd": 0.5}, "b": {"mean": "1 - x", "sd": 1}}
    net = network(
        s={"table": {"a": 0.6, "b": 0.4}},
        x={"parents": ["s"], "normal": rows},
        y={"parents": ["s"], "normal": lines},
        z=normal(0, 1),
    )
    x, y = np.linspace(-8, 8, 801)[:, None], np.linspace(-8, 8, 801)
    joint = np.array(
        [0.6 * norm.pdf(x) * norm.pdf(y, x, 0.5), 0.4 * norm.pdf(x, 2, 0.3) * norm.pdf(y, 1 - x)]
    )
    with_x, with_y, both = (information(joint.sum(axis=at), 0.02**2) for at in (2, 1, 0))
    assert net.next_observation("s")["bits"].to_dict() == approx(
        {"x": with_x, "y": with_y, "z": 0}, abs=1e-5
    )
    assert net.next_observation("x")["bits"].to_dict() == approx(
        {"s": with_x, "y": both, "z": 0}, abs=1e-5
    )
    plain = network(x=normal(0, 1), y=normal("x", 1), twice={"formula": "2 * x"})
    assert plain.next_observation("x")["bits"].to_dict() == approx({"twice": math.inf, "y": 0.5})


def test_a_discrete_posterior_has_a_mean_if_its_states_are_numbers():
    dice = network(a={"states": "1..6", "table": "uniform"}, odd={"formula": "a % 2 == 1"})
    found = dice.query("a")
    assert (found.mean, found.variance, found.cdf(2)) == approx((3.5, 35 / 12, 1 / 3))
    assert found.quantile([0, 0.5, 0.51, 2 / 3, 5 / 6, 1]).tolist() == [1, 3, 4, 4, 5, 6]
    with pytest.raises(NetworkError, match="odd has no mean"):
        _ = dice.query("odd").mean


def test_quantiles_reach_far_into_the_tails(waste):
    metal = waste.query("Mout")
    assert metal.cdf(metal.quantile(1e-30)) == approx(1e-30, rel=1e-6, abs=0)
    assert metal.sf(metal.quantile(1 - 2**-40)) == approx(2**-40, rel=1e-6, abs=0)
    assert metal.quantile([0, 1]).tolist() == [-math.inf, math.inf]
    assert metal.cdf(metal.interval(0.8)) == approx([0.1, 0.9])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda net: net.query("B", {"C": "high"}), "'high' is not a number, and C is continuous"),
        (lambda net: net.query("B", {"C": math.inf}), "inf is not finite"),
        (lambda net: net.query("B", {"C": 10**400}), "is not finite"),
        (lambda net: net.query("B", {"C": True}), "'true' is not a number"),
        (lambda net: net.query("B", {"C": [1, 2]}), "C is continuous"),
        (lambda net: net.query("B", {"C": bnkit.Between(0, 1)}), "no range"),
        (lambda net: net.query(["C", "L"]), "discrete nodes only"),
        (lambda net: net.query("C")["high"], "C is continuous"),
        (lambda net: net.query("C").quantile(95), "between 0 and 1"),
        (lambda net: net.most_probable(over="C"), "C is continuous"),
        (lambda net: net.sensitivity("B", "stable", {"C": 1.0}), "no continuous node"),
        (lambda net: net.query("B", {"C": 1.0}).interval("stable"), "no interval"),
    ],
)
def test_what_has_no_answer_is_refused_by_name(waste, ask, message):
    with pytest.raises(bnkit.BnkitError, match=message):
        ask(waste)


def test_a_number_in_any_form_is_the_same_evidence(waste):
    forms = [-1, -1.0, "-1", " -1.0", "\N{MINUS SIGN}1", np.float32(-1), np.int64(-1)]
    assert len({waste.query("B", {"C": form})["stable"] for form in forms}) == 1
    for nothing, method in itertools.product((None, math.nan, "NA"), ("exact", "loopy")):
        assert waste.query("B", {"C": nothing}, method)["stable"] == approx(0.85)


def by(parent, **rows):
    lines = {state: {"mean": mean, "sd": sd} for state, (mean, sd) in rows.items()}
    return {"parents": [parent], "normal": lines}


COIN = {"table": {"a": 0.3, "b": 0.7}}


def test_a_point_mass_that_is_ruled_out_costs_no_digits():
    net = network(
        h={"table": {"a": 0.2, "b": 0.48, "c": 0.32}},
        d=by("h", a=(0, 0), b=(1, 0.5), c=(2, 1)),
        k={"formula": "h != 'a'"},
        u=COIN,
        f=by("u", a=(0, 1e-9), b=(1, 1)),
    )
    evidence = {"d": 0, "k": "yes", "f": 1}
    assert net.query("h", evidence)["b"] == approx(0.75)
    assert net.log_probability(evidence) == approx(-3.947692)


def test_one_wild_reading_leaves_the_others_their_say(waste):
    evidence = {"E": -999999.0, "C": -1.0}
    stable = waste.query("B", {"C": -1.0})["stable"]
    assert waste.query("B", evidence)["stable"] == approx(stable)
    assert waste.predict_proba(evidence, "B")["stable"][0] == approx(stable)
    assert waste.explain("B", evidence).bayes_table["posterior"]["stable"] == approx(stable)
    assert waste.most_probable(evidence).probability == approx(1 - stable)
    with pytest.raises(bnkit.ApproximationError):
        waste.query("B", evidence, "weighting")


def test_weighting_knows_of_every_point_mass():
    rare = {"table": {"a": 0.5, "b": 1e-7, "c": "rest"}}
    net = network(h=rare, d=by("h", a=(0, 0), b=(5, 0), c=(4, 1)))
    with pytest.raises(bnkit.ApproximationError, match="point mass"):
        net.query("h", {"d": 5}, "weighting")
    for evidence in ({"d": 4.5}, {"d": 5, "h": ["a", "c"]}):
        assert net.query("h", evidence, "weighting")["c"] == 1


def test_rounding_neither_makes_nor_breaks_a_point_mass():
    for large in (normal(0, 1e6), normal(1e6, 1)):
        net = network(a=normal(0, 1), b=large, t={"formula": "a + b"}, u={"formula": "t - b"})
        assert np.isfinite(net.log_likelihood(net.sample(200, seed=1)[["a", "u"]])).all()
        assert net.probability({"a": 1, "u": 1.000001}) == 0
    net = network(x=normal(0, 1), y={"formula": "0.1 * x + 0.2 * x - 0.3 * x"})
    assert net.query("x", {"y": 0}).sd == 1
    net = network(
        s=COIN, x=by("s", a=(0.1, 0), b=(0, 0)), y=by("s", a=("3 * x - 0.3", 0), b=(0, 0))
    )
    assert net.query("y").cdf(0) == 1 and net.next_observation("s")["bits"]["y"] == 0
    net = network(s=COIN, t=by("s", a=(1_700_000_000_000, 0), b=(1_700_000_000_001, 0)))
    assert net.query("s", {"t": 1_700_000_000_001})["b"] == 1


def test_explain_passes_over_a_finding_that_keeps_the_question_small():
    evidence = {"root": 0.0} | {f"x{n}": 0.2 for n in range(30)}
    why = switched_sum(30).explain("s0", evidence)
    assert why.findings.index[0] == "x0" and math.isnan(why.findings["without"]["root"])
    assert why.bayes_table["posterior"]["yes"] == approx(1 / (1 + math.exp(0.3)))
