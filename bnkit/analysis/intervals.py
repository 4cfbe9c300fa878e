"""How far a posterior can be trusted, given how many cases each table row rests on."""

import numpy as np

from bnkit.engine.factors import table_in
from bnkit.errors import NetworkError
from bnkit.inference.discrete.derivatives import joint_slopes
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings
from bnkit.model.options import require_level
from bnkit.model.priors import pseudo_counts
from bnkit.model.rules import Table

_NO_COUNTS = (
    "there is no interval: the tables behind this answer have no counts. Learn them from data, or "
    "say how many cases they are worth with `strength`"
)


def credible_interval(
    lowered: Lowered, findings: Findings, targets: list[int], cell: int, level: float
) -> tuple[float, float]:
    """The central interval of a Beta with the delta method's variance (Van Allen et al., 2008).

    Each learnt row is an independent Dirichlet, as sure as the cases that showed its whole family
    make it. An expert's tables are taken as exact.
    """
    require_level(level)
    if findings.numbers:
        raise NetworkError(
            "there is no interval: it would leave out how far the continuous nodes can be trusted"
        )
    model = lowered.model
    if not any(node.rule.is_learnable for node in model.nodes):
        raise NetworkError(_NO_COUNTS)
    mean, of_joint, of_evidence = joint_slopes(lowered, findings, targets, cell)
    slopes, variance, rests_on_counts = of_joint - mean * of_evidence, 0.0, False
    for position, node in enumerate(model.nodes):
        rule = node.rule
        if not isinstance(rule, Table) or not rule.is_learnable:
            continue
        takes_part = bool(table_in(lowered.factors, of_evidence, position).any())
        if takes_part and rule.is_stand_in:
            raise NetworkError(
                f"there is no interval: an edit cost the table of {node.name} its counts. Fit the "
                "network again"
            )
        if takes_part and model.is_learnt_blind(position):
            raise NetworkError(
                f"there is no interval: the table of {node.name} involves a node that the data "
                "never showed. So its counts do not say how far it can be trusted"
            )
        rests_on_counts |= takes_part
        table, cases = model.full_table(node), pseudo_counts(model, node).sum(axis=1)
        cases = cases if rule.seen is None else cases + rule.seen.sum(axis=1).clip(0)
        slope = np.where(table > 0, table_in(lowered.factors, slopes, position), 0)
        centred = slope - (table * slope).sum(axis=1, keepdims=True)
        variance += float(((table * centred**2).sum(axis=1) / (cases + 1)).sum())
    if not rests_on_counts:
        raise NetworkError(_NO_COUNTS)
    if mean in (0, 1) and model.options.prior == "none" and not set(targets) & set(findings.nodes):
        raise NetworkError(
            "there is no interval: with prior: none, what the data never showed counts as "
            "impossible, however few the cases. Learn with a prior (bdeu or laplace)"
        )
    if variance < 1e-28 * mean**2 or not 0 < mean < 1 or variance == 0:
        return mean, mean
    from scipy.special import betaincinv

    size = max(mean * (1 - mean) / variance - 1, 1e-3)
    low, high = betaincinv(mean * size, (1 - mean) * size, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
