"""Each way of running a plan is forced on small networks, and must agree with enumeration."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Enumerated
from pytest import approx
from scipy.special import logsumexp

import bnkit
from bnkit.engine import run
from bnkit.engine.staged import running, tiling
from bnkit.engine.workspace import Workspace

STAGED = {
    "plans.MOST_WORK": (0, 0),
    "plans.MOST_KEPT_WORK": (0, 0),
    "plans._FEW_VARIABLES": 0,
    "staged.annealing.COST_OF_MOVE": 10,
}
TINY_TILES = {
    "staged.tiling._FEW_TERMS": 2,
    "staged.tiling._MOST_LANES": 6,
    "staged.tiling._ENOUGH_LANES": 2,
    "staged.tiling._TILE_CELLS": 32,
    "staged.tiling._MOST_ROWS": 4,
    "staged.schedule._CELLS_WORTH_PARTS": 32,
    "staged.program._TERMS_WORTH_THREADS": 20,
}
REUSED = {"staged.schedule._SMALL_CELLS": 1, "staged.search._COMFORTABLE_CELLS": 0}
PATHS = {
    "small": {},
    "dense": STAGED,
    "tiled": STAGED | TINY_TILES,
    "recomputed": STAGED | REUSED | {"staged.search._WORTH_MEMORY": 0},
    "sliced": STAGED | REUSED,
}
seeds = st.integers(0, 10**6)


@pytest.fixture(params=PATHS)
def path(request, monkeypatch):
    """Forces a kind of plan, and checks afterwards that some question took it."""
    from bnkit.engine.staged import search

    for name, value in PATHS[request.param].items():
        monkeypatch.setattr(f"bnkit.engine.{name}", value)
    if PATHS[request.param]:
        monkeypatch.setattr("bnkit.inference.discrete.rows._MOST_LANE_CELLS", 0)
    if request.param == "sliced":  # two variables, however little that saves
        choose = search._best_to_slice
        monkeypatch.setattr(search, "_WORTH_MEMORY", math.inf)
        monkeypatch.setattr(search, "_best_to_slice", lambda *given: next_slice(choose, *given))
    ran, start = [], running.Runner.__init__

    def noted(runner, program, workspace):
        ran.append(program)
        start(runner, program, workspace)

    monkeypatch.setattr(running.Runner, "__init__", noted)
    tiling.tiling_of.cache_clear()
    yield
    tiling.tiling_of.cache_clear()
    assert bool(ran) == (request.param != "small")
    assert any(program.sliced for program in ran) == (request.param == "sliced")


def next_slice(choose, tree, needs):
    in_use = np.unique(tree.axes[np.arange(tree.axes.shape[1]) < tree.widths[:, None]])
    return choose(tree, needs) if (tree.sizes[in_use] == 1).sum() < 2 else None


@pytest.fixture(params=["plain", "logarithms"])
def numbers(request, monkeypatch):
    if request.param == "logarithms":
        monkeypatch.setattr(run, "Workspace", lambda factors, *_: Workspace(factors, True))


class Faint:
    """Seven causes, and findings of chance 1e-`depth`, with the log of their joint by enumeration."""

    def __init__(self, seed, depth, spread):
        random, nodes = np.random.default_rng(seed), {}
        self.sizes = random.integers(2, 5, 7).tolist()
        self.names = [f"x{at}" for at in range(7)]
        self.log_joint = np.zeros(self.sizes)
        for at in range(21):
            parents = sorted(random.permutation(min(at, 7))[:3].tolist())
            shape = [self.sizes[parent] for parent in parents]
            if at < 7:
                table = random.dirichlet(np.ones(self.sizes[at]), shape)
                seen, axes = table, [*parents, at]
            else:
                seen, axes = 10.0 ** -(depth + spread * random.random(shape)), parents
                seen *= random.uniform(0.1, 0.9, shape) * (random.random(shape) > 0.05)
                table = np.stack([seen, 1 - seen], -1)
            keys = itertools.product(*map(range, shape))
            rows = dict(zip(keys, table.reshape(-1, table.shape[-1]), strict=True))
            nodes[f"x{at}"] = {
                "parents": [f"x{parent}" for parent in parents],
                "states": range(table.shape[-1]),
                "table": rows.get((), rows),
            }
            with np.errstate(divide="ignore"):
                along = [size if axis in axes else 1 for axis, size in enumerate(self.sizes)]
                self.log_joint += np.log(seen).reshape(along)
        self.net = bnkit.from_dict({"nodes": nodes})
        self.evidence = {f"x{at}": 0 for at in range(7, 21)}
        self.log_total = logsumexp(self.log_joint)

    def margin(self, *nodes):
        return np.einsum(np.exp(self.log_joint - self.log_total), range(7), list(nodes))


def check_one_case(seed):
    world = Enumerated(seed)
    net, (evidence, weights) = world.net, world.evidence()
    joint = world.joint * weights
    assert net.probability(evidence) == approx(joint.sum(), rel=1e-12, abs=0)
    if not joint.any():
        for ask in (net.marginals, net.most_probable, lambda given: net.sample(1, given)):
            with pytest.raises(bnkit.ImpossibleEvidenceError):
                ask(evidence)
        return
    joint /= joint.sum()
    marginals = net.marginals(evidence)
    for node, name in enumerate(world.names):
        assert marginals[name].to_numpy() == approx(world.margin(joint, [node]), abs=1e-12)
    some = world.random.permutation(len(world.names))[:3].tolist()
    names = [world.names[node] for node in some]
    assert net.query(names, evidence).to_numpy() == approx(world.margin(joint, some), abs=1e-12)
    for over, nodes in ((None, range(len(world.names))), (names, some)):
        states, table = (
            evidence | net.most_probable(evidence, over).states,
            world.margin(joint, nodes),
        )
        cell = tuple(world.states[node].index(states[world.names[node]]) for node in nodes)
        assert table[cell] == approx(table.max(), abs=1e-12)


@settings(max_examples=20)
@given(seeds)
def test_questions_about_one_case(compiled, path, numbers, seed):
    check_one_case(seed)


@settings(max_examples=6)
@given(seeds)
def test_interpreted(monkeypatch, path, numbers, seed):
    monkeypatch.setattr("bnkit.runtime.compiling.Kernel.mode", "never")
    check_one_case(seed)


@settings(max_examples=8)
@given(seed=seeds, faintness=st.sampled_from([(0, 0), (60, 0), (60, 5), (30, 60), (0, 250)]))
def test_improbable_evidence(compiled, path, seed, faintness):
    world = Faint(seed, *faintness)
    net, evidence = world.net, world.evidence
    assert net.log_probability(evidence) == approx(world.log_total, rel=1e-12)
    marginals = net.marginals(evidence)
    for at, name in enumerate(world.names):
        assert marginals[name].to_numpy() == approx(world.margin(at), rel=1e-9, abs=1e-90)
    assert net.query(["x5", "x1"], evidence).to_numpy() == approx(
        world.margin(5, 1), rel=1e-9, abs=1e-90
    )
    best = net.most_probable(evidence).states
    assert world.log_joint[tuple(int(best[name]) for name in world.names)] == world.log_joint.max()
    drawn = net.sample(3000, evidence, seed=seed)
    shares = np.zeros((world.sizes[2], world.sizes[6]))
    np.add.at(shares, (drawn["x2"], drawn["x6"]), 1 / 3000)
    assert shares == approx(world.margin(2, 6), abs=0.04)
    assert np.isfinite(world.log_joint[tuple(drawn[world.names].to_numpy().T)]).all()


@settings(max_examples=6)
@given(seed=seeds, depth=st.sampled_from([0, 60]))
def test_derivatives_and_expected_counts(compiled, path, seed, depth):
    world = Faint(seed, depth, 1)
    prior, joint = world.net["x0"].table.to_numpy()[0], world.margin(0, 4)
    # The posterior is a ratio of two linear forms in the root's table.
    of_joint, of_total = joint[:, 0] / prior, joint.sum(axis=1) / prior
    free = of_joint - joint[:, 0].sum() * of_total
    expected = free[0] - free[1:] @ prior[1:] / prior[1:].sum()
    found = world.net.sensitivity("x4", 0, world.evidence)["derivative"]
    assert found["x0", "", "0"] == approx(expected, rel=1e-8, abs=1e-13)

    from bnkit.engine.factors import table_in
    from bnkit.inference.discrete.rows import expected_counts

    solver, codes = (
        world.net._solver,
        np.repeat([[-1] * 7 + [0] * 14], 2, axis=0).T.astype(np.int16),
    )
    counts, log_totals = expected_counts(solver, codes.copy(), np.array([2.0, 1.0]))
    assert log_totals == approx([world.log_total] * 2, rel=1e-12)
    assert table_in(solver.factors, counts, 2).ravel() == approx(3 * world.margin(0, 1, 2).ravel())


@settings(max_examples=8)
@given(seeds)
def test_rows(compiled, path, seed):
    world = Enumerated(seed)
    net, rows = world.net, world.rows(4, missing=0.6)
    scores, logs, filled = net.predict_proba(rows, "n1"), net.log_likelihood(rows), net.impute(rows)
    for index, row in rows.iterrows():
        expected = world.margin(world.given(row.drop("n1")), [1])
        assert scores.loc[index].to_numpy() == approx(expected / expected.sum(), abs=1e-12)
        assert np.exp(logs[index]) == approx(world.given(row).sum())
        assert world.given(filled.loc[index]).sum() == approx(world.given(row).max())


@pytest.mark.parametrize("in_lanes", [True, False])
@settings(max_examples=5)
@given(seed=seeds)
def test_no_question_about_improbable_rows_needs_logarithms(compiled, monkeypatch, in_lanes, seed):
    def plain_only(factors, logs, _log_values):
        assert not logs
        return Workspace(factors, logs)

    monkeypatch.setattr(run, "Workspace", plain_only)
    monkeypatch.setattr("bnkit.engine.kernels.scaling._FEW_STEPS", 0)
    monkeypatch.setattr("bnkit.inference.discrete.rows._MOST_LANE_CELLS", 10**6 * in_lanes)
    monkeypatch.setattr("bnkit.inference.discrete.rows._STEP_PLANNED", 10**5)
    world = Faint(seed, 40, 1)
    declared = world.net.to_dict()
    idle = {"parents": ["x0"], "states": [0], "table": {"_": [1]}}  # too many for an unscaled plan
    declared["nodes"] |= {f"idle{at}": idle for at in range(70)}
    net, evidence = bnkit.from_dict(declared), world.evidence | {f"idle{at}": 0 for at in range(70)}
    rows = pd.DataFrame([evidence | dict.fromkeys(world.names)] * 3)
    assert net.predict_proba(rows, "x3").to_numpy()[2] == approx(world.margin(3))
    assert net.log_likelihood(rows)[1] == approx(world.log_total)
    assert (
        world.log_joint[tuple(map(int, net.impute(rows)[world.names].iloc[0]))]
        == world.log_joint.max()
    )
    assert net.most_probable(evidence).probability == approx(
        np.exp(world.log_joint.max() - world.log_total)
    )
    assert len(net.sample(5, evidence)) == 5
    assert net.sensitivity("x4", 0, evidence).attrs["probability"] == approx(world.margin(4)[0])


def test_the_number_of_threads_changes_no_bit(compiled, monkeypatch, path):
    found = []
    for threads in "1", "2", "5":
        monkeypatch.setenv("BNKIT_THREADS", threads)
        world = Faint(1, 60, 1)
        net, evidence = world.net, world.evidence
        drawn = net.sample(50, evidence, seed=0).to_numpy().tolist()
        found.append((net.marginals(evidence).to_pandas().tolist(), drawn))
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("in_lanes", [True, False])
@pytest.mark.parametrize("depth", [0, 40])
def test_gaps_are_drawn_from_their_posterior(compiled, monkeypatch, in_lanes, depth):
    from bnkit.inference.discrete.rows import complete

    monkeypatch.setattr("bnkit.inference.discrete.rows._MOST_LANE_CELLS", 10**6 * in_lanes)
    world = Faint(3, depth, 1)
    codes = np.repeat([[-1] * 7 + [0] * 14], 4000, axis=0).T.astype(np.int16)
    drawn, _ = complete(world.net._solver, codes.copy(), np.arange(21), np.random.default_rng(0))
    shares = np.zeros((world.sizes[1], world.sizes[5]))
    np.add.at(shares, (drawn[1], drawn[5]), 1 / 4000)
    assert shares == approx(world.margin(1, 5), abs=0.03)
    assert (drawn[7:] == 0).all()


@pytest.mark.parametrize("counts", [(200, 600), (600, 200)])
def test_findings_that_pull_further_apart_than_a_double_holds(compiled, path, counts):
    nodes, signs = {"c": {"table": {"a": 0.5, "b": 0.5}}, "d": {"formula": "c"}}, {}
    for state, count in zip("ab", counts, strict=True):
        child = {"parents": ["d"], "table": {"a": {"a": 0.99, "b": 0.01}, "b": [0.01, 0.99]}}
        signs |= {f"{state}{at}": state for at in range(count)}
        nodes |= dict.fromkeys(signs, child)
    net, winner = bnkit.from_dict({"nodes": nodes}), "ab"[counts.index(600)]
    assert net.query("c", signs)[winner] == net.marginals(signs)["c"][winner] == 1
    assert net.most_probable(signs).states["c"] == winner
    assert net.log_probability(signs) == approx(
        math.log(0.5) + 600 * math.log(0.99) + 200 * math.log(0.01)
    )


def test_the_best_state_of_what_is_observed_is_certain(compiled, path):
    world = Faint(5, 0, 0)
    assert world.net.most_probable(world.evidence, over=["x20"]).probability == approx(1)
