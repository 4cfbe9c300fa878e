"""The most probable joint state of all nodes, or of some with the rest summed out."""

import math

import numpy as np

from bnkit.engine.factors import WEIGHTED
from bnkit.engine.kernels import questions
from bnkit.engine.planning.plan import BOUND, MAXIMUM, Plan
from bnkit.errors import TooLargeError
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import stop_if_unwanted

_MOST_BOUNDS = 200_000
_MOST_BOUND_TERMS = 5e9
_QUICK_TERMS = 1e7  # below this, elimination beats any search
_SEARCH_SHARE = 0.05  # of the work of elimination, that a search may spend first


def most_probable(
    lowered: Lowered, findings: Findings, over: list[int] | None
) -> tuple[Array, float]:
    """A state for each node asked about, by position, and the log of its joint with the evidence."""
    codes = lowered.encode(findings)
    if over is None and not lowered.chains:
        plan = lowered.planner.plan_for_all(codes, copies=1)
        states, log_best = _eliminate(lowered, plan, findings, codes, only_maxima=True)
    else:
        nodes = range(len(lowered.model.nodes)) if over is None else over
        asked = np.array([node for node in nodes if node not in findings.hard], np.int64)
        states, log_best = _marginal_map(lowered, findings, codes, asked)
    if log_best == -math.inf:
        raise impossible(lowered, findings)
    return states, log_best


def _eliminate(
    lowered: Lowered, plan: Plan, findings: Findings, codes: Array, only_maxima: bool
) -> tuple[Array, float]:
    question = plan.steps, plan.loops, only_maxima, codes
    return codes, lowered.engine.run(questions.best_states, question, 2 * plan.work, findings.soft)


def _marginal_map(
    lowered: Lowered, findings: Findings, codes: Array, asked: Array
) -> tuple[Array, float]:
    """Summing first can join every asked variable in one table. Then a search takes over."""
    try:
        plan = lowered.planner.plan(codes, asked, MAXIMUM)
    except TooLargeError:
        return _branch_and_bound(lowered, findings, codes, asked, _MOST_BOUND_TERMS)
    if plan.work > _QUICK_TERMS:
        try:
            return _branch_and_bound(
                lowered, findings, codes.copy(), asked, plan.work * _SEARCH_SHARE
            )
        except TooLargeError:
            pass
    return _eliminate(lowered, plan, findings, codes, only_maxima=False)


def _branch_and_bound(
    lowered: Lowered, findings: Findings, codes: Array, asked: Array, most_terms: float
) -> tuple[Array, float]:
    """Depth-first search. Taking maxima before sums bounds each branch (Park and Darwiche, 2003)."""
    planned = codes.copy()
    planned[asked] = WEIGHTED
    plan = lowered.planner.plan(planned, asked, BOUND)
    own = lowered.engine.keeping()
    bounds_left = min(_MOST_BOUNDS, most_terms // plan.work)
    is_asked = set(asked.tolist())
    branching = [int(v) for v in plan.steps.variables[::-1] if v in is_asked]
    if not branching:  # each asked node is observed, or has one state
        return codes, own.run(
            questions.total, (plan.loops, codes), plan.work, findings.soft, only_logs=True
        )
    best, log_best = codes, -math.inf
    branches = [(math.inf, 0, codes)]
    while branches:
        bound, depth, partial = branches.pop()
        if bound <= log_best + 1e-12:
            continue
        if depth == len(branching):
            best, log_best = partial, bound
            continue
        variable, children = branching[depth], []
        for state in reversed(range(lowered.factors.sizes[variable])):
            child = partial.copy()
            child[variable] = state
            fixed = {v: w for v, w in findings.soft.items() if child[v] >= 0}
            weights = {v: w for v, w in findings.soft.items() if v not in fixed}
            bound = own.run(
                questions.total, (plan.loops, child), plan.work, weights, only_logs=True
            )
            with np.errstate(divide="ignore"):
                bound += sum(np.log(w[child[v]]) for v, w in fixed.items())
            stop_if_unwanted()
            children.append((bound, depth + 1, child))
        branches += sorted(children, key=lambda branch: branch[0])
        bounds_left -= len(children)
        if bounds_left < 0:
            raise TooLargeError(
                f"the most probable state of these {len(asked)} nodes is out of reach, by "
                "elimination and by search; name fewer nodes with over=, or observe more"
            )
    return best, log_best
