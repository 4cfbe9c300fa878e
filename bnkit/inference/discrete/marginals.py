"""Every node's posterior, from one pass forwards and one backwards."""

import math

import numpy as np

from bnkit.engine.kernels import questions
from bnkit.errors import TooLargeError
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.posterior import posterior
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array


def marginals(lowered: Lowered, findings: Findings) -> Array:
    """The posteriors of all nodes, end to end."""
    codes = lowered.encode(findings)
    try:
        plan = lowered.planner.plan_for_all(codes, copies=2)
    except TooLargeError:
        # One node at a time prunes more. The deepest go first, so that a refusal comes early.
        each = {
            node: posterior(lowered, findings, [node]) for node in reversed(lowered.model.order)
        }
        return np.concatenate([each[node] for node in range(len(each))])
    result = np.empty(len(lowered.factors.can_fail))
    question = plan.loops, codes, result
    terms = 3 * plan.work
    if (
        lowered.engine.run(questions.all_marginals, question, terms, findings.soft, True)
        == -math.inf
    ):
        raise impossible(lowered, findings)
    return result
