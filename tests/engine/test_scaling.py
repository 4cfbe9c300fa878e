import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logsumexp

import bnkit
from bnkit.engine.workspace import Workspace


def faint_network(seed, spread):
    """Five causes and twelve improbable findings, with the log of their joint by enumeration."""
    random, nodes, log_joint = np.random.default_rng(seed), {}, np.zeros((2,) * 5)
    for at in range(17):
        parents = sorted(random.permutation(min(at, 5))[:2].tolist())
        chances = random.uniform(0.1, 0.9, (2,) * len(parents))
        if at >= 5:
            chances *= 10.0 ** -(60 + spread * random.random(chances.shape))
        chances = chances * (random.random(chances.shape) > 0.05)
        keys = map(", ".join, itertools.product("ab", repeat=len(parents)))
        rows = {key: [p, 1 - p] for key, p in zip(keys, np.ravel(chances).tolist(), strict=True)}
        names = [f"n{parent}" for parent in parents]
        nodes[f"n{at}"] = {"parents": names, "states": ["a", "b"], "table": rows.get("", rows)}
        table, axes = (
            (np.stack([chances, 1 - chances], -1), [*parents, at]) if at < 5 else (chances, parents)
        )
        with np.errstate(divide="ignore"):
            log_joint = log_joint + np.log(table).reshape([1 + (axis in axes) for axis in range(5)])
    idle = {"parents": ["n0"], "states": ["a"], "table": {"_": [1]}}  # too many for a small plan
    nodes |= {f"n{at}": idle for at in range(17, 90)}
    return bnkit.from_dict({"nodes": nodes}), {f"n{at}": "a" for at in range(5, 90)}, log_joint


@pytest.fixture
def in_logs(monkeypatch):
    """The workspaces that were made for logarithms."""
    made = []

    def noted(factors, logs, _log_values):
        if logs:
            made.append(factors)
        return Workspace(factors, logs)

    monkeypatch.setattr("bnkit.engine.run.Workspace", noted)
    return made


@given(seed=st.integers(0, 10_000), spread=st.sampled_from([0, 10, 60, 200]))
def test_improbable_evidence_equals_enumeration(both_speeds, in_logs, seed, spread):
    net, evidence, log_joint = faint_network(seed, spread)
    if log_joint.max() == -math.inf:
        assert net.probability(evidence) == 0
        return
    in_logs.clear()
    total, marginals = logsumexp(log_joint), net.marginals(evidence)
    assert net.log_probability(evidence) == approx(total, rel=1e-12)
    for at in range(5):
        expected = np.exp(log_joint - total).sum(tuple({0, 1, 2, 3, 4} - {at}))
        assert marginals[f"n{at}"].to_numpy() == approx(expected, rel=1e-9, abs=1e-90)
        assert net.query(f"n{at}", evidence).to_numpy() == approx(expected, rel=1e-9, abs=1e-90)
    assert spread > 10 or not in_logs


@pytest.mark.parametrize("ruled_out", [0, 399])
def test_findings_that_all_favour_an_impossible_state(both_speeds, ruled_out):
    nodes = {"x0": {"table": {"a": 0.5, "b": 0.5}}}
    for at in range(1, 400):
        nodes[f"x{at}"] = {"formula": f"x{at - 1}", "states": ["a", "b"]}
    evidence = {name: bnkit.Likelihood({"a": 1e-5, "b": 1}) for name in nodes}
    evidence[f"x{ruled_out}"] = "a"
    net = bnkit.from_dict({"nodes": nodes})
    assert {each["a"] for each in net.marginals(evidence).values()} == {1}
    assert net.log_probability(evidence) == approx(math.log(0.5) + 399 * math.log(1e-5))
