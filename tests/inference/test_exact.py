import gzip
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import STANDARD, STANDARD_NAMES, Enumerated, standard

import bnkit

seeds = st.integers(0, 10**6)


def close(found, expected, tolerance=1e-12):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@given(seeds)
def test_every_question_equals_enumeration(both_speeds, seed):
    world = Enumerated(seed)
    net, (evidence, weights) = world.net, world.evidence()
    joint = world.joint * weights
    assert net.probability(evidence) == pytest.approx(joint.sum(), rel=1e-12, abs=0)
    if not joint.any():
        for ask in (net.marginals, net.most_probable, lambda given: net.query("n0", given)):
            with pytest.raises(bnkit.ImpossibleEvidenceError):
                ask(evidence)
        return
    joint /= joint.sum()
    marginals = net.marginals(evidence)
    assert list(marginals) == list(net.nodes)
    for node, name in enumerate(world.names):
        close(net.query(name, evidence).to_numpy(), world.margin(joint, [node]))
        close(marginals[name].to_numpy(), world.margin(joint, [node]))
    some = world.random.permutation(len(world.names))[:3].tolist()
    names = [world.names[node] for node in some]
    close(net.query(names, evidence).to_numpy(), world.margin(joint, some))
    for over, nodes in ((None, range(len(world.names))), (names, some)):
        best, table = net.most_probable(evidence, over=over), world.margin(joint, nodes)
        states = evidence | best.states
        cell = tuple(world.states[node].index(states[world.names[node]]) for node in nodes)
        close([best.probability, table[cell]], table.max())


@given(seeds)
def test_search_finds_the_same_maximum_as_enumeration(monkeypatch, seed):
    monkeypatch.setattr("bnkit.inference.discrete.most_probable._QUICK_TERMS", -1)
    monkeypatch.setattr("bnkit.inference.discrete.most_probable._SEARCH_SHARE", 1e9)
    world = Enumerated(seed, zeros=0)
    evidence, weights = world.evidence()
    table = world.margin(world.joint * weights, [0, 1])
    best = world.net.most_probable(evidence, over=["n0", "n1"])
    close(best.probability, table.max() / table.sum())


@given(seeds)
def test_a_conflict_is_a_smallest_one(seed):
    world = Enumerated(seed, zeros=0.7)
    evidence = {
        n: str(world.random.choice(s)) for n, s in zip(world.names, world.states, strict=True)
    }
    subsets = (s for size in range(1, 8) for s in itertools.combinations(evidence.items(), size))
    smallest = next((subset for subset in subsets if not world.given(dict(subset)).any()), None)
    if smallest is None:
        assert world.net.probability(evidence) > 0
        return
    with pytest.raises(bnkit.ImpossibleEvidenceError) as caught:
        world.net.marginals(evidence)
    assert len(caught.value.findings) == len(smallest)
    assert not world.given(caught.value.findings).any()


@pytest.mark.parametrize("in_lanes", [True, False])
@given(seed=seeds)
def test_rows_equal_enumeration(both_speeds, monkeypatch, in_lanes, seed):
    if not in_lanes:
        monkeypatch.setattr("bnkit.inference.discrete.rows._MOST_LANE_CELLS", 0)
    world = Enumerated(seed)
    net, rows = world.net, world.rows(6, missing=0.4)
    scores, logs, filled = net.predict_proba(rows, "n1"), net.log_likelihood(rows), net.impute(rows)
    for index, row in rows.iterrows():
        expected = world.margin(world.given(row.drop("n1")), [1])
        close(scores.loc[index], expected / expected.sum())
        close(np.exp(logs[index]), world.given(row).sum())
        close(world.given(filled.loc[index]).sum(), world.given(row).max())


@given(seeds)
def test_an_intervention_replaces_one_table(seed):
    world = Enumerated(seed)
    tables = list(world.tables)
    tables[1] = np.tile(np.eye(world.sizes[1])[-1], (len(tables[1]), 1))
    marginals = world.net.do({"n1": world.states[1][-1]}).marginals()
    for node, name in enumerate(world.names):
        close(marginals[name].to_numpy(), world.margin(world.joint_of(tables), [node]))


@given(seeds)
def test_separated_nodes_are_independent_and_a_blanket_separates(seed):
    world = Enumerated(seed, zeros=0, most_parents=2)
    net, blanket = world.net, world.net.markov_blanket("n0")
    assert net.independent("n0", [n for n in net.nodes if n not in ("n0", *blanket)], blanket)
    for member in blanket:
        assert not net.independent("n0", member, [other for other in blanket if other != member])
    known = list(range(2, len(world.names), 2))
    if net.independent("n0", "n1", given=[world.names[node] for node in known]):
        table = world.margin(world.joint, [0, 1, *known])
        close(table * table.sum(axis=(0, 1)), table.sum(axis=1)[:, None] * table.sum(axis=0))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", sorted(set(STANDARD_NAMES) - {"link", "munin1"}))
def test_standard_networks_agree_with_pyagrum(name, compiled, tmp_path):
    import pyagrum

    net = standard(name)
    plain = tmp_path / "net.bif"
    if name == "child":  # pyAgrum cannot read states such as Asy/Patch
        net.save(tmp_path / "net.xdsl", rename=True)
        net = bnkit.load(tmp_path / "net.xdsl")
        net.save(plain)
    else:
        plain.write_bytes(gzip.decompress((STANDARD / f"{name}.bif.gz").read_bytes()))
    case, names = net.sample(1, seed=1).iloc[0], list(net.nodes)
    evidence = {
        node: case[node] for node in names[1::3] if len(names) < 300 or not net[node].children
    }
    peer = pyagrum.LazyPropagation(network := pyagrum.loadBN(str(plain)))
    labels = net.query(names[0], evidence).evidence
    peer.setEvidence({node: net[node].states.index(state) for node, state in labels.items()})
    marginals = net.marginals(evidence)
    for node in names[:: max(len(names) // 15, 1)]:
        close(marginals[node].to_numpy(), peer.posterior(node).toarray(), 1e-5)
        close(net.query(node, evidence).to_numpy(), marginals[node].to_numpy(), 1e-11)
    close(
        net.predict_proba(pd.DataFrame([evidence]), names[0]).iloc[0],
        peer.posterior(names[0]).toarray(),
        1e-5,
    )
    if name in ("cancer", "earthquake", "sachs", "survey"):  # pyAgrum's own fails on the others
        theirs = pyagrum.LazyPropagation(network).mpe().todict(withLabels=True)
        assert net.most_probable().probability == pytest.approx(net.probability(theirs))
    best = net.most_probable(evidence)
    assert net.log_probability(evidence | best.states) >= net.log_probability(case)


@pytest.mark.parametrize("name", ["link", "munin1"])
def test_the_hardest_standard_networks_agree_between_questions(name, compiled):
    net = standard(name)
    evidence = net.sample(1, seed=2).iloc[0].iloc[::40].to_dict()
    marginals = net.marginals(evidence)
    for node in net.nodes[3::50]:
        close(marginals[node].to_numpy(), net.query(node, evidence).to_numpy(), 1e-11)
