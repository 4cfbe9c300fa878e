import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Enumerated, binary
from pytest import approx
from scipy import stats

import bnkit

seeds = st.integers(0, 10**6)


def test_the_bayes_table_of_the_mammogram():
    why = bnkit.example("mammogram").explain("cancer", {"test": "positive"})
    row = why.bayes_table.loc["yes", ["prior", "likelihood", "joint", "posterior"]]
    assert row.tolist() == approx([0.01, 0.8, 0.008, 0.008 / 0.10304])
    assert why.marginal_likelihood == approx(0.10304)
    dice = bnkit.example("dice").explain("die1", {"total": 9}).bayes_table
    assert dice["likelihood"].tolist() == approx([0, 0, *[1 / 6] * 4])


def test_tiny_numbers_stay_readable():
    children = {f"x{at}": ("C", 1e-90, 0.1) for at in range(10)}
    why = binary(C=0.5, **children).explain("C", dict.fromkeys(children, "t"))
    assert why.bayes_table["log_likelihood"].tolist() == approx(np.log(10) * np.array([-900, -10]))
    assert "5e-901" in repr(why)
    assert why.findings["bits"].tolist() == approx([89 * np.log2(10)] * 10)


def test_findings_and_steps():
    net, evidence = bnkit.example("asia"), {"smoke": "no", "xray": "yes", "bronc": "yes"}
    why = net.explain("lung", evidence, state="yes")
    assert why.findings["direction"].to_dict() == {
        "smoke": "against",
        "xray": "for",
        "bronc": "neutral",
    }
    assert why.findings.loc["smoke", "without"] == approx(
        net.query("lung", {"xray": "yes", "bronc": "yes"})["yes"]
    )
    assert why.steps.pruned == ("dysp",)
    assert sorted(name for step in why.steps.eliminations for name in step.summed_out) == [
        "asia",
        "either",
        "tub",
    ]


def moved(row, state, value):
    others = np.delete(row, state)
    shares = others / others.sum() if others.any() else np.ones(len(others)) / len(others)
    return np.insert(shares * (1 - value), state, value)


@given(seeds)
def test_sensitivity_equals_finite_differences_and_its_ranges_are_reached(both_speeds, seed):
    world = Enumerated(seed, noisy=0)
    evidence, weights = world.evidence()
    if not (world.joint * weights).any():
        return
    table = world.net.sensitivity("n1", "s0", evidence, change=0.2)
    assert len(table) == sum(t.size for t in world.tables if t.shape[1] > 1)
    for (name, given_text, state), found in table.iloc[:: len(table) // 8 + 1].iterrows():
        node, codes = (
            world.names.index(name),
            [int(part[-1]) for part in given_text.split(", ") if part],
        )
        row = (
            np.ravel_multi_index(codes, [world.sizes[p] for p in world.parents[node]])
            if codes
            else 0
        )

        def posterior(value, node=node, row=row, state=int(state[1])):
            tables = [each.copy() for each in world.tables]
            tables[node][row] = moved(tables[node][row], state, value)
            margin = world.margin(world.joint_of(tables) * weights, [1])
            return margin[0] / margin.sum() if margin.any() else posterior(found["value"])  # noqa: B023

        value = found["value"]
        slope = (posterior(value + 1e-7) - posterior(value - 1e-7)) / 2e-7
        assert found["derivative"] == approx(slope, rel=1e-4, abs=1e-6)
        ends = sorted([posterior(max(value - 0.2, 0)), posterior(min(value + 0.2, 1))])
        assert [found["low"], found["high"]] == approx(ends, abs=1e-9)


def test_sensitivity_to_noisy_parameters():
    def network(a=0.8, b=0.3, leak=0.1):
        cause = {"table": {"no": 0.6, "yes": 0.4}}
        effect = {"states": ["yes", "no"], "noisy_or": {"a": a, "b": b}, "leak": leak}
        return bnkit.from_dict({"nodes": {"a": cause, "b": cause, "y": effect}})

    for seen in ("yes", "no"):
        slopes = network().sensitivity("a", "yes", {"y": seen})["derivative"].sort_index()
        for label, name, value in (
            ("a=yes alone", "a", 0.8),
            ("b=yes alone", "b", 0.3),
            ("leak", "leak", 0.1),
        ):
            low, high = (
                network(**{name: value + step}).query("a", {"y": seen})["yes"]
                for step in (-1e-6, 1e-6)
            )
            assert slopes["y", label, "yes"] == approx((high - low) / 2e-6, abs=1e-7)


def test_sensitivity_where_the_evidence_underflows():
    children = {f"x{at}": ("C", 1e-90, 2e-90) for at in range(4)}
    slopes = (
        binary(C=0.5, **children)
        .sensitivity("C", "t", dict.fromkeys(children, "t"))["derivative"]
        .sort_index()
    )
    assert slopes["C", "", "t"] == approx(16 / 8.5**2)


@given(seeds)
def test_information_equals_enumeration(seed):
    world = Enumerated(seed)
    evidence, weights = world.evidence()
    if not (joint := world.joint * weights).any():
        return
    ranking = world.net.next_observation("n0", evidence)
    assert ranking["bits"].is_monotonic_decreasing
    assert set(ranking.index) == {
        n for n in world.names[1:] if not isinstance(evidence.get(n), str)
    }
    for name, row in ranking.iterrows():
        pair = world.margin(joint / joint.sum(), [world.names.index(name), 0])
        entropies = [
            stats.entropy(each.ravel(), base=2) for each in (pair.sum(0), pair.sum(1), pair)
        ]
        assert row["bits"] == approx(entropies[0] + entropies[1] - entropies[2], abs=1e-11)
        for state, outcome in row["outcomes"].items():
            found = outcome["probability"] * np.array(list(outcome["posterior"].values()))
            assert found == approx(pair[int(state[1])])


def test_costs_change_the_ranking():
    net = bnkit.example("asia")
    assert list(net.next_observation("lung", costs={"xray": 1, "dysp": 1}).index) == [
        "xray",
        "dysp",
    ]
    assert list(net.next_observation("lung", costs={"xray": 100, "dysp": 1}).index) == [
        "dysp",
        "xray",
    ]


def test_intervals_cover_the_truth():
    random, asia, hits = np.random.default_rng(0), bnkit.example("asia"), []
    for seed in range(300):
        chances = {
            name: (" ".join(asia[name].parents), *random.random(len(asia[name].table)))
            for name in asia
        }
        truth = binary(**chances)
        learnt = truth.without_tables().fit(truth.sample(1000, seed=seed), prior="laplace")
        for _ in range(3):
            target, *observed = random.permutation(asia.nodes)[:3]
            evidence = {name: random.choice(["t", "f"]) for name in observed}
            low, high = learnt.query(target, evidence).interval("t")
            hits.append(low <= truth.query(target, evidence)["t"] <= high)
    assert 0.92 <= np.mean(hits) <= 0.98


def test_intervals_show_how_many_cases_there_were():
    coin = bnkit.example("coin", fit=False)
    for count in (1, 1000):
        net = coin.fit({"toss": ["heads", "tails"] * count}, prior="laplace")
        assert net.query("toss").interval("heads", 0.9) == approx(
            stats.beta.interval(0.9, count + 1, count + 1)
        )


def test_no_interval_is_invented():
    with pytest.raises(bnkit.NetworkError, match="no counts"):
        bnkit.example("asia").query("lung").interval("yes")
    with pytest.raises(bnkit.NetworkError, match="prior: none"):
        bnkit.example("coin").fit({"toss": ["heads"] * 2}).query("toss").interval("heads")


def test_a_belief_that_is_barely_above_zero_leaves_nothing_to_learn():
    def child(a, b):
        return {"parents": "c", "states": ["t", "f"], "table": {"a": [a, 1 - a], "b": [b, 1 - b]}}

    signs = {f"x{at}": child(0.9, 0.1) for at in range(330)}
    net = bnkit.from_dict(
        {"nodes": {"c": {"table": {"a": 0.5, "b": 0.5}}, "t": child(1, 0.5)} | signs}
    )
    assert net.next_observation("c", dict.fromkeys(signs, "t"))["bits"].tolist() == [0]
