"""Why a posterior is what it is: Bayes' rule as a table, and the weight of each finding."""

import math

import numpy as np
import pandas as pd

from bnkit.engine.planning.plan import JOINT
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.joint import log_probability, solve
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.posterior import TINY, posterior
from bnkit.model.evidence import Findings, describe_finding
from bnkit.runtime.arrays import Array


def bayes_table(lowered: Lowered, findings: Findings, target: int) -> pd.DataFrame:
    """The prior, the likelihood, their product and the posterior, for each state of the target."""
    node = lowered.model.nodes[target]
    prior = posterior(lowered, Findings({}, {}), [target])
    log_joint = _log_joint(lowered, findings, target)
    log_likelihood = log_joint - np.log(np.where(prior > 0, prior, 1))
    columns = {
        "prior": prior,
        "likelihood": np.exp(log_likelihood),
        "joint": np.exp(log_joint),
        "posterior": np.exp(log_joint - np.logaddexp.reduce(log_joint)),
        "log_likelihood": log_likelihood,
        "log_joint": log_joint,
    }
    return pd.DataFrame(columns, pd.Index(node.states, name=node.name))


def _log_joint(lowered: Lowered, findings: Findings, target: int) -> Array:
    """log P(state, evidence) for each state of the target, however far apart they are."""
    softened = lowered.soften(findings, [target])
    belief, log_total = solve(lowered, softened, [target], JOINT)
    if log_total == -math.inf:
        raise impossible(lowered, findings)
    weights = softened.soft.get(target, np.ones(len(belief)))
    log_joint = np.log(np.maximum(belief, TINY)) + log_total
    for state in np.flatnonzero(belief < TINY):
        alone = Findings(
            softened.hard, softened.soft | {target: weights * (np.arange(len(belief)) == state)}
        )
        log_joint[state] = log_probability(lowered, alone) if weights[state] else -math.inf
    return np.asarray(log_joint)


def weigh_findings(lowered: Lowered, findings: Findings, target: int, state: int) -> pd.DataFrame:
    """Each finding is taken away in turn, while the others stay."""

    def chance_and_log_odds(evidence: Findings) -> tuple[float, float]:
        log_joint = _log_joint(lowered, evidence, target)
        against = np.logaddexp.reduce(np.delete(log_joint, state), initial=-np.inf)
        return math.exp(log_joint[state] - np.logaddexp.reduce(log_joint)), float(
            log_joint[state] - against
        )

    (chance, log_odds), rows = chance_and_log_odds(findings), {}
    for name, value in findings.labelled(lowered.model).items():
        without, other_odds = chance_and_log_odds(findings.without(lowered.model.positions[name]))
        bits = (
            0.0
            if math.isclose(log_odds, other_odds, abs_tol=1e-10)
            else (log_odds - other_odds) / math.log(2)
        )
        direction = "for" if bits > 0 else "against" if bits < 0 else "neutral"
        change = chance - without if bits else 0.0
        rows[name] = describe_finding(name, value), direction, without, chance, change, bits
    columns = ["finding", "direction", "without", "with", "change", "bits"]
    ranked = sorted(rows, key=lambda name: (-round(abs(rows[name][4]), 9), -abs(rows[name][5])))
    return pd.DataFrame([rows[name] for name in ranked], pd.Index(ranked, name="node"), columns)
