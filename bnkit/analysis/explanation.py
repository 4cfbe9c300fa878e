"""Why a posterior is what it is: Bayes' rule as a table, and the weight of each finding."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnkit.errors import TooLargeError
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.posterior import log_joint_of, posterior
from bnkit.model.evidence import Findings, describe_finding
from bnkit.model.family import Family
from bnkit.model.model import Model
from bnkit.model.variable import Variable

if TYPE_CHECKING:
    from bnkit.inference.gaussian.mixture import Mixture
    from bnkit.inference.gaussian.solver import MixedSolver


def bayes_table(lowered: Lowered, findings: Findings, target: int) -> pd.DataFrame:
    """The prior, the likelihood, their product and the posterior, for each state of the target."""
    node = lowered.model.nodes[target]
    prior = posterior(lowered, Findings({}, {}), [target])
    given = lowered.given(findings)
    log_shares = log_joint_of(given, findings, target)
    log_joint = log_shares + given.log_scale
    log_likelihood = log_joint - np.log(np.where(prior > 0, prior, 1))
    with np.errstate(over="ignore"):  # a density may
        likelihood, joint = np.exp(log_likelihood), np.exp(log_joint)
    columns = {
        "prior": prior,
        "likelihood": likelihood,
        "joint": joint,
        "posterior": np.exp(log_shares - np.logaddexp.reduce(log_shares)),
        "log_likelihood": log_likelihood,
        "log_joint": log_joint,
    }
    return pd.DataFrame(columns, pd.Index(node.states, name=node.name))


def weigh_findings(lowered: Lowered, findings: Findings, target: int, state: int) -> pd.DataFrame:
    """Each finding is taken away in turn, while the others stay. NaN if that is too large to answer."""

    def chance_and_log_odds(evidence: Findings) -> tuple[float, float]:
        try:
            log_joint = log_joint_of(lowered.given(evidence), evidence, target)
        except TooLargeError:
            return math.nan, math.nan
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
        direction = (
            "for" if bits > 0 else "against" if bits < 0 else "neutral" if bits == 0 else "-"
        )
        change = chance - without if bits else 0.0
        rows[name] = describe_finding(name, value), direction, without, chance, change, bits
    columns = ["finding", "direction", "without", "with", "change", "bits"]
    strengths = {name: np.nan_to_num([round(abs(r[4]), 9), abs(r[5])]) for name, r in rows.items()}
    ranked = sorted(rows, key=lambda name: (-strengths[name]).tolist())
    return pd.DataFrame([rows[name] for name in ranked], pd.Index(ranked, name="node"), columns)


def component_table(model: Model, switches: Sequence[int], mixture: "Mixture") -> pd.DataFrame:
    """The components that are possible, the heaviest first."""
    family = Family(Variable(""), tuple(model.nodes[switch].variable for switch in switches))
    kept = np.argsort(-mixture.weights, kind="stable")[: np.count_nonzero(mixture.weights)]
    columns = {"weight": mixture.weights, "mean": mixture.means, "sd": mixture.sds}
    index = pd.Index(map(family.describe_row, kept.tolist()), name="given")
    return pd.DataFrame({name: own[kept] for name, own in columns.items()}, index)


def shifts_by_finding(
    solver: "MixedSolver", findings: Findings, target: int, mixture: "Mixture"
) -> pd.DataFrame:
    """As `weigh_findings`, for a continuous target. NaN where a finding is what keeps it small enough."""
    rows = {}
    for name, value in findings.labelled(solver.model).items():
        mean = sd = math.nan
        with suppress(TooLargeError):
            without = solver.mixture(findings.without(solver.model.positions[name]), target)
            mean, sd = without.mean, without.sd
        change = mixture.mean - mean
        change = 0.0 if abs(change) <= 1e-12 * sd + 1e-15 * abs(mean) else change
        direction = (
            "up" if change > 0 else "down" if change < 0 else "neutral" if change == 0 else "-"
        )
        finding = describe_finding(name, value)
        rows[name] = finding, direction, mean, mixture.mean, change, sd, mixture.sd
    columns = ["finding", "direction", "without", "with", "change", "sd_without", "sd_with"]
    frame = pd.DataFrame(rows.values(), pd.Index(rows, name="node"), columns)
    return frame.iloc[np.argsort(-frame["change"].abs().to_numpy(float), kind="stable")]
