"""Exact questions. Every peer's answers are checked against ours."""

import importlib.util
import itertools
import math
from collections import Counter

import numpy as np
import pyagrum

import bnkit
from benchmarks.measuring import Table, in_child, median_seconds, ratio, timed
from benchmarks.workloads import (
    NAMES,
    half_the_leaves_cases,
    in_pyagrum,
    labelled_rows,
    network,
    one_target_cases,
    with_gaps,
)
from bnkit.engine.factors import NOTHING
from bnkit.engine.planning.plan import JOINT

MOST_TERMS_TO_COMPILE = 5e6  # compiled-knowledge is not tried on networks with larger plans


def fastest_pyagrum(net, engines, ask, cases, expected):
    """The median seconds of its best engine and thread count, or None if none manages."""
    peer, times = in_pyagrum(net), []

    def measure(kind, threads):
        engine = kind(peer)
        engine.setNumberOfThreads(threads)
        first = ask(engine, cases[0])
        return first, median_seconds(lambda case: ask(engine, case), cases, 0.3, min(len(cases), 3))

    for kind, threads in itertools.product(engines, (1, 2)):
        patience = 3 + 12 * min(times) if times else 30
        if result := in_child(lambda: measure(kind, threads), patience):
            np.testing.assert_allclose(result[0], expected, atol=1e-6)
            times.append(result[1])
        elif not times:
            return None
    return min(times)


def ask_one(engine, case):
    engine.setEvidence(case[1])
    engine.setTargets({case[0]})
    return engine.posterior(case[0]).toarray()


ONE_ENGINES = (pyagrum.LazyPropagation, pyagrum.VariableElimination)


def one_posterior():
    from pgmpy.inference import VariableElimination

    table = Table("network", "bnkit ms", "pyAgrum ms", "pyAgrum x", "pgmpy x")
    for name in NAMES:
        net = network(name)
        cases = one_target_cases(net)
        # The slowest networks have time for few cases, and all must time the same ones.
        cases = cases[
            : int(
                np.clip(0.03 / median_seconds(lambda case: net.query(*case), cases, 0.1), 15, 300)
            )
        ]
        ours, expected = median_seconds(lambda case: net.query(*case), cases), net.query(*cases[0])
        theirs = fastest_pyagrum(net, ONE_ENGINES, ask_one, cases, expected.to_numpy())

        def time_pgmpy(net=net, cases=cases, expected=expected):
            engine = VariableElimination(net.to_pgmpy())
            found = engine.query([cases[0][0]], cases[0][1], show_progress=False).values
            np.testing.assert_allclose(found, expected.to_numpy(), atol=1e-9)
            return median_seconds(lambda c: engine.query([c[0]], c[1], show_progress=False), cases)

        table.add(
            name,
            1e3 * ours,
            theirs and 1e3 * theirs,
            ratio(theirs, ours),
            ratio(in_child(time_pgmpy, 20), ours),
        )
    table.sum_up()


def all_marginals():
    def ask_all(engine, evidence):
        engine.setEvidence(evidence)
        engine.makeInference()
        return [engine.posterior(name) for name in net.nodes][-1].toarray()

    table = Table(
        "network",
        "bnkit ms",
        "with every Posterior read",
        "most probable",
        "pyAgrum ms",
        "pyAgrum x",
    )
    for name in NAMES:
        net = network(name)
        cases = half_the_leaves_cases(net)
        expected = net.marginals(cases[0])[net.nodes[-1]].to_numpy()
        ours, best = (median_seconds(ask, cases) for ask in (net.marginals, net.most_probable))
        read = median_seconds(lambda case: list(net.marginals(case).values()), cases)
        engines = (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference)
        theirs = fastest_pyagrum(net, engines, ask_all, cases, expected)
        table.add(
            name, 1e3 * ours, 1e3 * read, 1e3 * best, theirs and 1e3 * theirs, ratio(theirs, ours)
        )
    table.sum_up()


def improbable_evidence():
    """Some leaves gain an observed child that says nothing of them, but is seen with a small chance."""
    questions = "marginals", "most_probable", "sample", "sensitivity", "predict_proba", "impute"
    table = Table("under 1e-1000, over usual", *questions)
    for name in ("andes", "pigs", "munin2", "pathfinder", "hailfinder"):
        net, times = network(name), []
        leaves, target = [node for node in net if not net[node].children][:50], net.nodes[0]
        signs = {f"sign {leaf}": "t" for leaf in leaves}
        cases = [case | signs for case in half_the_leaves_cases(net, 20)]
        rows = with_gaps(labelled_rows(net, 2000), 0.1).assign(**signs)
        for chance in (0.5, 10 ** (-1000 / len(leaves))):
            declared, rare = net.to_dict(), {"states": ["t", "f"], "table": {"_": [chance, "rest"]}}
            declared["nodes"] |= {f"sign {leaf}": rare | {"parents": leaf} for leaf in leaves}
            signed = bnkit.from_dict(declared)
            jobs = [
                signed.marginals,
                signed.most_probable,
                lambda case: signed.sample(100, case),
                lambda case: signed.sensitivity(target, net[target].states[0], case),
                lambda _: signed.predict_proba(rows, target),
                lambda _: signed.impute(rows),
            ]
            times.append([median_seconds(job, cases) for job in jobs])
        table.add(name, *np.divide(times[1], times[0]).tolist())


def compiled_knowledge():
    if not importlib.util.find_spec("ck"):
        print("compiled-knowledge is not installed; it needs Python 3.12 or later")
        return
    from ck.pgm import PGM
    from ck.pgm_circuit.marginals_program import MarginalsProgram
    from ck.pgm_compiler import NamedPGMCompiler

    def measure(net, single, halves):
        pgm = PGM()
        variables = {name: pgm.new_rv(name, net[name].states) for name in net}
        for name in net:
            factor = pgm.new_factor(*(variables[member] for member in (name, *net[name].parents)))
            factor.set_dense().set_flat(*net[name].table.to_numpy().T.ravel())
        # Its default compiler gives alarm the total probability 0.
        circuit = NamedPGMCompiler.FE_MIN_WEIGHTED_FILL(pgm)
        program = MarginalsProgram(circuit)
        # Its bare buffer is several times as quick as its own methods for evidence and results.
        buffer, ones = program._program_buffer, np.ones(circuit.number_of_indicators)
        ruled_out = {
            (name, state): np.array(
                [circuit.slot_map[i] for i in variable if i.state_idx != at], int
            )
            for name, variable in variables.items()
            for at, state in enumerate(variable.states)
        }
        inputs = buffer.vars[: len(ones)]

        def ask_all(evidence):
            inputs[:] = ones
            for finding in evidence.items():
                inputs[ruled_out[finding]] = 0
            buffer.compute()

        def ask(case):
            ask_all(case[1])
            joint = program.result_for_rv(variables[case[0]])
            return joint / joint.sum()

        return (
            ask(single[0]).copy(),
            median_seconds(ask, single, 0.2),
            median_seconds(ask_all, halves, 0.2),
        )

    table = Table(
        "network", "one: bnkit ms", "one: theirs", "one x", "all: bnkit ms", "all: theirs", "all x"
    )
    for name in NAMES:
        net = network(name)
        if (
            net._solver.planner.kept_plan(None, NOTHING, JOINT, math.inf).work
            > MOST_TERMS_TO_COMPILE
        ):
            continue
        single, halves = one_target_cases(net), half_the_leaves_cases(net)
        result = in_child(lambda: measure(net, single, halves), 60)
        if result and np.isnan(result[0]).any():
            table.add(f"{name} (it gives NaN)", *[None] * 6)
        elif result:
            np.testing.assert_allclose(result[0], net.query(*single[0]).to_numpy(), atol=1e-9)
            one, every = (
                median_seconds(lambda c: net.query(*c), single),
                median_seconds(net.marginals, halves),
            )
            table.add(
                name,
                1e3 * one,
                1e3 * result[1],
                result[1] / one,
                1e3 * every,
                1e3 * result[2],
                result[2] / every,
            )
    table.sum_up()


def scoring():
    """100,000 rows, with 30% of the cells missing. pyAgrum's rate is from its first rows."""
    table = Table("network", "bnkit rows/s", "pyAgrum rows/s", "pyAgrum x")
    for name in NAMES:
        net = network(name)
        [(target, _)] = Counter(itertools.chain(*net.arcs)).most_common(1)
        rows = with_gaps(labelled_rows(net, 100_000).drop(columns=target), 0.3)
        first = net.predict_proba(rows[:200], target)
        ours = median_seconds(lambda: net.predict_proba(rows, target), budget=0.3, fewest=1) / len(
            rows
        )
        cases = [(target, row.dropna().to_dict()) for _, row in rows[:100].iterrows()]
        theirs = fastest_pyagrum(net, ONE_ENGINES, ask_one, cases, first.iloc[0])
        table.add(name, 1 / ours, theirs and 1 / theirs, ratio(theirs, ours))
    table.sum_up()


def imputing():
    """The rows of `scoring`, with the target's column too."""
    table = Table("network", "impute: rows/s", "over predict_proba")
    for name in ("asia", "child", "alarm", "insurance", "hepar2", "random100", "andes", "pigs"):
        net = network(name)
        [(target, _)] = Counter(itertools.chain(*net.arcs)).most_common(1)
        rows = with_gaps(labelled_rows(net, 100_000 if len(net) <= 100 else 20_000), 0.3)
        filling = median_seconds(lambda: net.impute(rows))
        table.add(
            name,
            len(rows) / filling,
            filling / median_seconds(lambda: net.predict_proba(rows, target)),
        )


def sensitivity():
    net = network("munin")
    cases, target = half_the_leaves_cases(net), net.nodes[len(net) // 2]
    first, frame = timed(lambda: net.sensitivity(target, net[target].states[0], cases[0]))
    later = median_seconds(lambda case: net.sensitivity(target, net[target].states[0], case), cases)
    marginals = median_seconds(net.marginals, cases)
    table = Table(
        "munin's parameters",
        "first call ms",
        "later calls ms",
        "marginals ms",
        "later over marginals",
    )
    table.add(f"{len(frame):,}", 1e3 * first, 1e3 * later, 1e3 * marginals, later / marginals)


JOBS = [
    one_posterior,
    all_marginals,
    improbable_evidence,
    compiled_knowledge,
    scoring,
    imputing,
    sensitivity,
]
