"""One suite over all the approximate methods, and the sampler."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Enumerated, binary, grid, standard
from pytest import approx
from scipy import stats

import bnkit

METHODS = ["weighting", "gibbs", "variational", "loopy"]
SAMPLERS = [{"method": "weighting"}, {"method": "gibbs"}, {"method": "gibbs", "block_size": 6}]
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_says_what_it_is(both_speeds, method):
    net, evidence = (
        bnkit.example("asia"),
        {"xray": "yes", "smoke": bnkit.Likelihood({"yes": 2, "no": 1})},
    )
    options = {"method": method, "samples": 2000, "seed": 1}
    posterior, marginals = (
        net.query("lung", evidence, **options),
        net.marginals(evidence, **options),
    )
    assert posterior.method == marginals["dysp"].method == method
    assert posterior == net.query("lung", evidence, **options)
    assert marginals["xray"]["yes"] == 1
    assert [sum(each.values()) for each in marginals.values()] == approx([1] * 8)
    drawn = [text.get_text() for text in net.draw(evidence=evidence, **options).axes[0].texts]
    for text in (
        repr(posterior),
        repr(marginals),
        posterior._repr_html_(),
        " ".join(drawn),
        posterior.plot().get_suptitle(),
    ):
        assert "Approximate" in text
    with pytest.raises(
        (bnkit.ImpossibleEvidenceError, bnkit.ApproximationError), match="impossible"
    ):
        net.query("smoke", {"lung": "yes", "either": "no"}, **options)


@pytest.mark.parametrize("options", SAMPLERS, ids=str)
@pytest.mark.parametrize("name", ["asia", "alarm", "hepar2"])
def test_samplers_land_within_four_errors(compiled, name, options):
    net = standard(name)
    case = net.sample(1, seed=3).iloc[0]
    evidence = {node: case[node] for node in [n for n in net.nodes if not net[n].children][:6]}
    exact, found = net.marginals(evidence), net.marginals(evidence, **options)
    for node in net.nodes:
        assert (
            abs(found[node].to_pandas() - exact[node].to_pandas()) <= 4 * found[node].error
        ).all()
        assert found[node].error.max() < 0.05
    pair = net.query(net.nodes[1:3], evidence, **options)
    assert (
        abs(pair.to_pandas() - net.query(net.nodes[1:3], evidence).to_pandas()) <= 4 * pair.error
    ).all()
    if options["method"] == "weighting":
        assert pair.log_evidence == approx(
            net.log_probability(evidence), abs=4 / pair.effective_sample_size**0.5
        )


def test_gibbs_moves_through_a_deterministic_node(both_speeds):
    net, evidence = bnkit.example("asia"), {"xray": "yes", "dysp": "yes"}
    found = net.query("either", evidence, "gibbs", block_size=1, samples=4800)
    assert found["yes"] == approx(net.query("either", evidence)["yes"], abs=4 * found.error["yes"])


def test_gibbs_refuses_when_chains_are_stuck(compiled):
    copies = {f"x{at}": (f"x{at - 1}", 1, 0) for at in range(1, 12)}
    net = binary(x0=0.5, **copies, y=("x11", 0.6, 0.5))
    with pytest.raises(bnkit.ApproximationError, match="chains disagree about x"):
        net.query("x0", {"y": "t"}, "gibbs", block_size=2)


def test_weighting_refuses_when_few_samples_count():
    with pytest.raises(bnkit.ApproximationError, match="worth only"):
        binary(A=0.3, B=("A", 0.9, 0.2)).query("A", {"B": "t"}, "weighting", samples=10)


@given(seeds)
def test_the_bound_rises_and_stays_below(compiled, seed):
    world = Enumerated(seed)
    evidence, weights = world.evidence()
    if (total := (world.joint * weights).sum()) > 1e-3:
        found = world.net.query("n0", evidence, "variational")
        assert -np.inf < found.lower_bound <= np.log(total) + 1e-12
        assert (np.diff(found.bounds) > -1e-8).all()


def test_mean_field_is_exact_where_the_posterior_factorises(both_speeds):
    net, evidence = (
        binary(A=0.3, B=("A", 0.9, 0.2), C=0.6, D=("C", 0.5, 0.1), E=("A C", 0.9, 0.5, 0.4, 0.2)),
        {"B": "t", "D": "f"},
    )
    found = net.query("E", evidence, "variational")
    assert (found["t"], found.lower_bound) == approx(
        (net.query("E", evidence)["t"], net.log_probability(evidence))
    )


@given(seeds)
def test_loopy_is_exact_on_polytrees(both_speeds, seed):
    world = Enumerated(seed, tree=True)
    evidence, weights = world.evidence()
    if not (joint := world.joint * weights).any():
        with pytest.raises(bnkit.ImpossibleEvidenceError):
            world.net.marginals(evidence, "loopy")
        return
    found = world.net.marginals(evidence, "loopy")
    assert found["n0"].converged
    for node, name in enumerate(world.names):
        assert found[name].to_numpy() == approx(world.margin(joint / joint.sum(), [node]), abs=1e-9)


def test_a_method_that_stops_early_says_so():
    found = standard("alarm").query(
        "HYPOVOLEMIA", {"BP": "LOW", "HRBP": "HIGH"}, "loopy", max_sweeps=1
    )
    assert not found.converged
    assert "DID NOT CONVERGE" in repr(found)


def test_the_grid_that_exact_inference_refuses(compiled):
    net, evidence = grid(40), {"g39_39": "t", "g20_20": "f", "g38_37": "t"}
    first, second = (net.query("g38_39", evidence, method) for method in ("weighting", "gibbs"))
    assert abs(first["t"] - second["t"]) < 4 * np.hypot(first.error["t"], second.error["t"])
    assert net.query("g38_39", evidence, "loopy")["t"] == approx(first["t"], abs=0.02)


def test_wrong_options():
    net = bnkit.example("asia")
    for options, message in (
        ({"method": "gibs"}, "did you mean 'gibbs'"),
        ({"samples": 5}, "exact method takes no"),
        ({"method": "loopy", "dampng": 0}, "'damping'"),
    ):
        with pytest.raises(bnkit.NetworkError, match=message):
            net.query("lung", **options)


@given(seeds)
def test_samples_follow_the_exact_posterior(compiled, seed):
    world = Enumerated(seed)
    evidence, weights = world.evidence()
    if not (joint := world.joint * weights).any():
        return
    rows = world.net.sample(20_000, evidence, seed=seed)
    cells = np.ravel_multi_index([rows[name].cat.codes for name in world.names], world.sizes)
    counts, chances = (
        np.bincount(cells, minlength=joint.size),
        np.minimum(joint.ravel() / joint.sum(), 1),
    )
    tails = np.minimum(
        stats.binom.cdf(counts, 20_000, chances), stats.binom.sf(counts - 1, 20_000, chances)
    )
    assert tails.min() > 1e-7


def test_samples_do_not_depend_on_threads_speed_or_destination(monkeypatch, tmp_path):
    monkeypatch.setattr("bnkit.inference.discrete.sampling._CELLS_IN_A_BLOCK", 1)
    net, drawn = bnkit.example("asia"), []
    for threads, mode in (("1", "never"), ("5", "always")):
        monkeypatch.setenv("BNKIT_THREADS", threads)
        monkeypatch.setattr("bnkit.runtime.compiling.Kernel.mode", mode)
        drawn.append(net.sample(3500, {"xray": "yes"}, seed=4))
    pd.testing.assert_frame_equal(*drawn)
    net.sample_to_file(3500, tmp_path / "cases.csv", {"xray": "yes"}, seed=4)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "cases.csv"), drawn[0].astype(str))
    assert not net.sample(3500, {"xray": "yes"}, seed=5).equals(drawn[0])
