"""Every node's posterior, from one pass forwards and one backwards."""

import math

import numpy as np

from bnkit.engine.factors import FREE
from bnkit.engine.kernels import questions
from bnkit.engine.planning.plan import POSTERIOR, Plan
from bnkit.engine.request import Goal, Request
from bnkit.engine.staged import questions as staged
from bnkit.engine.staged.program import Program
from bnkit.errors import TooLargeError
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.posterior import posterior
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.time_limit import hurried, time_limit

_QUICK_SECONDS = 2.0
_SECONDS_OF_TERM = 1e-9


def marginals(lowered: Lowered, findings: Findings) -> Array:
    """The posteriors of all nodes, end to end."""
    codes, engine = lowered.encode(findings), lowered.engine
    plan = lowered.plans.always() or _plan_for_all(lowered, codes)
    if plan is None:
        each = [posterior(lowered, findings, [node]) for node in range(len(lowered.model.nodes))]
        return np.concatenate(each)
    result = np.empty(lowered.state_count)
    if isinstance(plan, Plan):
        question, terms = (plan.loops, codes, result), 3 * plan.work
        log_total = engine.run(questions.all_marginals, question, terms, findings.soft, True)
    else:
        log_total = engine.run(staged.all_marginals, (plan, codes, result), 0, findings.soft)
    if log_total == -math.inf:
        raise impossible(lowered, findings)
    return result


def _plan_for_all(lowered: Lowered, codes: Array) -> Plan | Program | None:
    """None if one node at a time is quicker, as each then drops all that lies below it."""
    if (codes[~lowered.plans.is_parent] != FREE).all():
        return lowered.plans.for_all(codes, Goal.MARGINALS)
    try:
        with hurried(_QUICK_SECONDS):
            return lowered.plans.for_all(codes, Goal.MARGINALS)
    except TooLargeError:
        apart = _seconds_apart(lowered, codes)
    if apart > time_limit():
        return lowered.plans.for_all(codes, Goal.MARGINALS)
    try:
        with hurried(apart):
            return lowered.plans.for_all(codes, Goal.MARGINALS) if apart > _QUICK_SECONDS else None
    except TooLargeError:
        return None


def _seconds_apart(lowered: Lowered, codes: Array) -> float:
    """The deepest nodes go first, so that the sum passes the limit early if it is going to."""
    seconds = 0.0
    for node in reversed(lowered.model.order):
        if codes[node] < 0 and seconds <= time_limit():
            plan = lowered.plans.small(Request(codes, np.array([node]), POSTERIOR))
            seconds += plan.work * _SECONDS_OF_TERM
    return seconds
