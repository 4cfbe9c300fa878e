"""Every node's posterior, from one pass forwards and one backwards."""

import math

import numpy as np

from bnkit.errors import TooLargeError
from bnkit.inference.conflicts import impossible
from bnkit.inference.engine import Engine
from bnkit.inference.factors import Factors
from bnkit.inference.joint import normalise
from bnkit.inference.kernels import backward, forward, load_findings, one, times, zero
from bnkit.inference.loops import Loops
from bnkit.inference.posterior import posterior
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel


def _fill_marginals(
    factors: Factors,
    loops: Loops,
    findings: Array,
    values: Array,
    gradient: Array,
    logs: bool,
    marginals: Array,
) -> bool:
    """A state's weight times the derivative by that weight is its joint with the evidence."""
    load_findings(factors, findings, values, logs)
    at = forward(loops, values, logs, False)
    if normalise(values, at, at + 1, logs) == -math.inf:
        return False
    gradient[at] = one(logs)
    first = factors.weight_start[0]
    for at in range(first, first + len(marginals)):
        gradient[at] = zero(logs)
    backward(loops, values, gradient, logs, False)
    for variable in range(len(findings)):
        start, end = factors.weight_start[variable], factors.weight_start[variable + 1]
        for at in range(start, end):
            slope = one(logs) if findings[variable] >= 0 else gradient[at]
            marginals[at - first] = times(values[at], slope, logs)
        normalise(marginals, start - first, end - first, logs)
    return True


_all_marginals = Kernel(_fill_marginals, same_types=True)


def marginals(engine: Engine, findings: Findings) -> Array:
    """The posteriors of all nodes, end to end."""
    codes = engine.encode(findings)
    try:
        plan = engine.plan_for_all(codes, copies=2)
    except TooLargeError:
        # One node at a time prunes more. The deepest go first, so that a refusal comes early.
        each = {node: posterior(engine, findings, [node]) for node in reversed(engine.model.order)}
        return np.concatenate([each[node] for node in range(len(each))])
    result = np.empty(len(engine.factors.can_fail))
    for logs in (False, True):
        workspace = engine.workspace(logs)
        workspace.reserve(plan.cells, with_gradient=True)
        if findings.soft:
            workspace.weigh(findings.soft)
        is_possible = engine.run(
            _all_marginals,
            3 * plan.work,
            engine.factors,
            plan.loops,
            codes,
            workspace.values,
            workspace.gradient,
            logs,
            result,
        )
        workspace.release()
        if is_possible:
            return result
    raise impossible(engine, findings)
