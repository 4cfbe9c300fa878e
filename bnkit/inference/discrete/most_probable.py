"""The most probable joint state of all nodes, or of some with the rest summed out."""

import math
from contextlib import suppress

import numpy as np

from bnkit.engine.factors import WEIGHTED
from bnkit.engine.kernels import questions
from bnkit.engine.limits import READY
from bnkit.engine.planning.plan import BOUND, JOINT, MAXIMUM, Plan
from bnkit.engine.request import Goal, Request
from bnkit.engine.staged import questions as staged
from bnkit.engine.staged.program import Program
from bnkit.errors import TooLargeError
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.joint import solve
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.threads import stop_if_unwanted

_UNSCALED = np.empty(0)
_SMALL_JOINT = 2**20
_MOST_BOUNDS = 200_000
_MOST_BOUND_TERMS = 5e9
_QUICK_TERMS = 1e7  # below this, elimination beats any search
_SEARCH_SHARE = 0.05  # of the work of elimination, that a search may spend first


def most_probable(
    lowered: Lowered, findings: Findings, over: list[int] | None
) -> tuple[Array, float]:
    """A state for each node asked about, by position, and the log of its joint with the evidence."""
    codes = lowered.encode(findings)
    nodes = range(len(lowered.model.nodes)) if over is None else over
    links = lowered.determined_by({*nodes, *findings.hard}) if lowered.chains else []
    if over is None and len(nodes) + len(links) + lowered.likelihoods == lowered.size:
        plan = lowered.plans.for_all(codes, Goal.BEST)
        states, log_best = _eliminate(lowered, plan, findings, codes, only_maxima=True)
    else:
        asked = np.array([node for node in nodes if node not in findings.hard] + links, np.int64)
        states, log_best = _marginal_map(lowered, findings, codes, asked)
    if log_best == -math.inf:
        raise impossible(lowered, findings)
    return states, log_best


def _eliminate(
    lowered: Lowered, plan: Plan | Program, findings: Findings, codes: Array, only_maxima: bool
) -> tuple[Array, float]:
    if isinstance(plan, Program):
        return codes, lowered.engine.run(staged.best_states, (plan, codes, codes), 0, findings.soft)
    question = plan.steps, plan.loops, only_maxima, codes
    return codes, lowered.engine.run(questions.best_states, question, 2 * plan.work, findings.soft)


def _marginal_map(
    lowered: Lowered, findings: Findings, codes: Array, asked: Array
) -> tuple[Array, float]:
    """Summing first can join every asked variable in one table. Then a search takes over."""
    request = Request(codes, asked, MAXIMUM, Goal.BEST)
    small = lowered.plans.small(request)
    if small.work > _QUICK_TERMS:
        most_terms = min(small.work * _SEARCH_SHARE, _MOST_BOUND_TERMS)
        with suppress(TooLargeError):
            return _branch_and_bound(lowered, findings, codes.copy(), asked, most_terms)
    try:
        plan = small if small.status == READY else lowered.plans.program(request)
    except TooLargeError as refusal:
        if math.prod(lowered.factors.sizes[asked].tolist()) <= _SMALL_JOINT:
            return _from_joint(lowered, findings, codes, asked)
        if small.work <= _QUICK_TERMS:
            return _branch_and_bound(lowered, findings, codes, asked, _MOST_BOUND_TERMS)
        raise TooLargeError(f"{_out_of_reach(asked)}. By elimination, {refusal}") from None
    return _eliminate(lowered, plan, findings, codes, only_maxima=False)


def _from_joint(
    lowered: Lowered, findings: Findings, codes: Array, asked: Array
) -> tuple[Array, float]:
    """A sum under a maximum cannot be sliced, but one that ends in a table can."""
    joint, log_total = solve(lowered, findings, asked.tolist(), JOINT)
    if log_total > -math.inf:
        codes[asked] = np.unravel_index(joint.argmax(), lowered.factors.sizes[asked])
        log_total += math.log(joint.max())
    return codes, log_total


def _branch_and_bound(
    lowered: Lowered, findings: Findings, codes: Array, asked: Array, most_terms: float
) -> tuple[Array, float]:
    """Depth-first search. Taking maxima before sums bounds each branch (Park and Darwiche, 2003)."""
    planned = codes.copy()
    planned[asked] = WEIGHTED
    plan = lowered.planner.attempt(planned, asked, BOUND, most_terms)
    if plan.status != READY:
        raise TooLargeError(_out_of_reach(asked))
    own = lowered.engine.keeping()
    bounds_left = min(_MOST_BOUNDS, most_terms // plan.work)
    is_asked = set(asked.tolist())
    branching = [int(v) for v in plan.steps.variables[::-1] if v in is_asked]
    if not branching:  # each asked node is observed, or has one state
        return codes, own.run(
            questions.total, (plan.loops, codes, _UNSCALED), plan.work, findings.soft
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
            bound = own.run(questions.total, (plan.loops, child, _UNSCALED), plan.work, weights)
            with np.errstate(divide="ignore"):
                bound += sum(np.log(w[child[v]]) for v, w in fixed.items())
            stop_if_unwanted()
            children.append((bound, depth + 1, child))
        branches += sorted(children, key=lambda branch: branch[0])
        bounds_left -= len(children)
        if bounds_left < 0:
            raise TooLargeError(_out_of_reach(asked))
    return best, log_best


def _out_of_reach(asked: Array) -> str:
    return (
        f"the most probable state of these {len(asked)} nodes is out of reach, by "
        "elimination and by search; name fewer nodes with over=, or observe more"
    )
