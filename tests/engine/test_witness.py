import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Enumerated, standard

import bnkit
from bnkit.engine.planning.relevance import relevant


@settings(max_examples=150)
@given(st.integers(0, 10**6))
def test_a_separate_finding_is_dropped_only_if_it_is_possible(seed):
    world = Enumerated(seed, zeros=0.7)
    lone = bnkit.from_dict(
        {"nodes": world.schema["nodes"] | {"far": {"table": {"a": 0.3, "b": 0.7}}}}
    )
    seen = world.random.random(len(world.names)) < 0.5
    pairs = zip(world.names, world.states, seen, strict=True)
    evidence = {name: str(world.random.choice(states)) for name, states, shown in pairs if shown}
    lone._solver.plans._by_target[len(world.names)] = None  # planned afresh, as in a large network
    try:
        lone.query("far", evidence)
    except bnkit.ImpossibleEvidenceError:
        assert not world.given(evidence).any()
    else:
        assert world.given(evidence).any()


def test_most_separate_findings_of_a_pedigree_have_a_witness():
    net = standard("pigs")
    case = net.sample(1, seed=0).iloc[0]
    codes = np.array([net[name].states.index(str(case[name])) for name in net], np.int16)
    codes[::3] = -1
    assert relevant(net._solver.factors, codes, np.array([0]), False).sum() < 100
