"""Networks that are hard in earnest, and the limits on them."""

import os
import signal
import threading

import numpy as np
import pytest
from oracle import grid, standard
from pytest import approx

import bnkit
from benchmarks.competition import INSTANCES, read_instance
from bnkit.cli import main


@pytest.mark.parametrize("name", INSTANCES)
def test_the_competitions_published_marginals(compiled, corpus, name):
    net, evidence, published = read_instance(corpus / "hard" / name, scale=0.01)
    bnkit.set_memory_limit("60MB" if name in ("CSP_11", "linkage_13") else "2GB")
    marginals = net.marginals(evidence)
    for node, expected in published.items():
        assert marginals[node].to_numpy() == approx(expected, abs=2e-6)
    assert list(net._solver.engine._workspaces.for_stages) == [False]


def test_every_question_on_a_pedigree(compiled, corpus):
    net, evidence, published = read_instance(corpus / "hard" / "linkage_14")
    node = max(published, key=lambda node: min(published[node]))
    assert net.query(node, evidence).to_numpy() == approx(published[node], abs=2e-6)
    drawn = net.sample(2000, evidence, seed=0)
    assert (drawn[node] == "s0").mean() == approx(published[node][0], abs=0.04)
    best = net.log_probability(evidence | net.most_probable(evidence).states)
    assert -np.inf < net.log_likelihood(drawn[:200]).max() <= best + 1e-9
    assert net.explain(node, dict(list(evidence.items())[:8])).to_dict()
    found = net.sensitivity(node, "s0", evidence)
    assert found.attrs["probability"] == approx(published[node][0], abs=2e-6)


def test_zeros_shrink_the_plan(compiled):
    net = standard("water")
    net.marginals()
    [program] = [p for p in net._solver.plans._programs.values() if p.wanted.cells.size]
    assert 10 * program.work < net._solver.planner.plan(np.full(len(net), -2, np.int16)).work


def test_a_job_past_the_time_limit_is_refused_until_one_insists(compiled, tmp_path, capsys):
    net = grid(22)
    bnkit.set_time_limit(0.001)
    with pytest.raises(bnkit.TooLargeError, match=r"about [\d.]+ s; the time limit is 0.001 s"):
        net.query("g21_21")
    net.save(file := tmp_path / "grid.yaml")
    assert main(["query", str(file), "g21_21", "--time-limit", "0.002s"]) == 1
    assert "--time-limit" in capsys.readouterr().err
    assert main(["query", str(file), "g21_21", "--time-limit", "inf"]) == 0
    assert bnkit.time_limit() == np.inf


@pytest.mark.parametrize(
    ("limit", "seconds"), [(90, 90), ("2h", 7200), (" 1.5 Minutes", 90), ("1e3", 1000), (None, 600)]
)
def test_time_limits_as_people_write_them(limit, seconds):
    bnkit.set_time_limit(limit)
    assert bnkit.time_limit() == seconds


@pytest.mark.parametrize("limit", [0, -1, "soon", "2 weeks", float("nan"), True])
def test_a_bad_time_limit(limit):
    with pytest.raises(bnkit.NetworkError, match="not a time limit"):
        bnkit.set_time_limit(limit)


def test_a_long_job_shows_progress_and_stops_on_ctrl_c(compiled):
    net, seen = grid(26), []
    before, handler = (
        set(threading.enumerate()),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )

    def watcher(task, done, total):
        if total:
            seen.append(done / total)
            if done > 0.02 * total:
                os.kill(os.getpid(), signal.SIGINT)

    try:
        with pytest.raises(KeyboardInterrupt), bnkit.watch_progress(watcher):
            net.query("g25_25")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert seen == sorted(seen) and 0 < seen[-1] < 0.5
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()
    assert net.query("g0_0")["t"] == approx(0.5)


def test_nodes_are_asked_one_at_a_time_where_that_is_far_quicker(compiled):
    random = np.random.default_rng(0)
    nodes = {f"c{at}": {"table": {"no": 0.9, "yes": 0.1}} for at in range(80)}
    for at in range(400):
        nodes[f"e{at}"] = {"formula": " or ".join(f"c{c}" for c in random.choice(80, 3, False))}
    marginals = bnkit.from_dict({"nodes": nodes}).marginals()
    assert [marginals[f"e{at}"]["no"] for at in range(400)] == approx([0.9**3] * 400)
