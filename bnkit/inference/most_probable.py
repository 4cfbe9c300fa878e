"""The most probable joint state of all nodes, or of some with the rest summed out."""

import math

import numpy as np

from bnkit.errors import TooLargeError
from bnkit.inference.conflicts import impossible
from bnkit.inference.contractions import Steps
from bnkit.inference.engine import Engine
from bnkit.inference.factors import WEIGHTED, Factors
from bnkit.inference.kernels import forward, load_findings
from bnkit.inference.loops import Loops
from bnkit.inference.plan import BOUND, MAXIMUM, Plan
from bnkit.inference.traceback import run_and_trace
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel
from bnkit.runtime.threads import stop_if_unwanted

_MOST_BOUNDS = 200_000
_MOST_BOUND_TERMS = 5e9
_QUICK_TERMS = 1e7  # below this, elimination beats any search
_SEARCH_SHARE = 0.05  # of the work of elimination, that a search may spend first


def _trace_maximum(
    factors: Factors,
    steps: Steps,
    loops: Loops,
    values: Array,
    logs: bool,
    only_maxima: bool,
    states: Array,
) -> float:
    load_findings(factors, states, values, logs)
    return run_and_trace(steps, loops, values, logs, only_maxima, np.empty(0), states)


_maximise = Kernel(_trace_maximum, same_types=True)


@Kernel
def _log_value(factors: Factors, loops: Loops, findings: Array, log_values: Array) -> float:
    load_findings(factors, findings, log_values, True)
    return log_values[forward(loops, log_values, True, False)]


def most_probable(
    engine: Engine, findings: Findings, over: list[int] | None
) -> tuple[Array, float]:
    """A state for each node asked about, by position, and the log of its joint with the evidence."""
    codes = engine.encode(findings)
    if over is None and not engine.chains:
        plan = engine.plan_for_all(codes, copies=1)
        states, log_best = _eliminate(engine, plan, findings, codes, only_maxima=True)
    else:
        nodes = range(len(engine.model.nodes)) if over is None else over
        asked = np.array([node for node in nodes if node not in findings.hard], np.int64)
        states, log_best = _marginal_map(engine, findings, codes, asked)
    if log_best == -math.inf:
        raise impossible(engine, findings)
    return states, log_best


def _eliminate(
    engine: Engine, plan: Plan, findings: Findings, codes: Array, only_maxima: bool
) -> tuple[Array, float]:
    for logs in (False, True):
        workspace = engine.workspace(logs)
        workspace.reserve(plan.cells)
        log_scale = workspace.weigh(findings.soft) if findings.soft else 0.0
        log_best = engine.run(
            _maximise,
            2 * plan.work,
            engine.factors,
            plan.steps,
            plan.loops,
            workspace.values,
            logs,
            only_maxima,
            codes,
        )
        workspace.release()
        if log_best > -math.inf:
            break
    return codes, log_best + log_scale


def _marginal_map(
    engine: Engine, findings: Findings, codes: Array, asked: Array
) -> tuple[Array, float]:
    """Summing first can join every asked variable in one table. Then a search takes over."""
    try:
        plan = engine.plan(codes, asked, MAXIMUM)
    except TooLargeError:
        return _branch_and_bound(engine, findings, codes, asked, _MOST_BOUND_TERMS)
    if plan.work > _QUICK_TERMS:
        try:
            return _branch_and_bound(
                engine, findings, codes.copy(), asked, plan.work * _SEARCH_SHARE
            )
        except TooLargeError:
            pass
    return _eliminate(engine, plan, findings, codes, only_maxima=False)


def _branch_and_bound(
    engine: Engine, findings: Findings, codes: Array, asked: Array, most_terms: float
) -> tuple[Array, float]:
    """Depth-first search. Taking maxima before sums bounds each branch (Park and Darwiche, 2003)."""
    planned = codes.copy()
    planned[asked] = WEIGHTED
    plan = engine.plan(planned, asked, BOUND)
    workspace = engine.workspace(logs=True)
    workspace.reserve(plan.cells)
    bounds_left = min(_MOST_BOUNDS, most_terms // plan.work)
    is_asked = set(asked.tolist())
    branching = [int(v) for v in plan.steps.variables[::-1] if v in is_asked]
    best, log_best = codes, -math.inf
    branches = [(math.inf, 0, codes)]
    while branches:
        bound, depth, partial = branches.pop()
        if bound <= log_best + 1e-12:
            continue
        if depth == len(branching) and depth:
            best, log_best = partial, bound
            continue
        variable, children = branching[depth], []
        for state in reversed(range(engine.factors.sizes[variable])):
            child = partial.copy()
            child[variable] = state
            fixed = {v: w for v, w in findings.soft.items() if child[v] >= 0}
            log_scale = workspace.weigh({v: findings.soft[v] for v in findings.soft.keys() - fixed})
            with np.errstate(divide="ignore"):
                log_scale += sum(np.log(weights[child[v]]) for v, weights in fixed.items())
            stop_if_unwanted()
            arguments = engine.factors, plan.loops, child, workspace.values
            bound = engine.run(_log_value, plan.work, *arguments) + log_scale
            children.append((bound, depth + 1, child))
        branches += sorted(children, key=lambda branch: branch[0])
        bounds_left -= len(children)
        if bounds_left < 0:
            raise TooLargeError(
                f"the most probable state of these {len(asked)} nodes is out of reach, by "
                "elimination and by search; name fewer nodes with over=, or observe more"
            )
    workspace.release()
    return best, log_best
