"""Whether a network has learnt from the rows that are meant to test it. Its counts tell."""

import numpy as np

from bnkit.data.cases import Encoder, find_columns
from bnkit.data.table import Dataset
from bnkit.data.weights import weighted_chunks
from bnkit.engine.factors import table_in
from bnkit.errors import DataError
from bnkit.inference.solvers import solver_for
from bnkit.learning.estimators.tables import expectation
from bnkit.learning.tally import Tallier
from bnkit.model.model import Model
from bnkit.model.rules import Table
from bnkit.runtime.arrays import Array

_ROUNDING = 1e-6
_FEWEST_FREEDOMS = 10  # a stratified split matches a few counts on purpose
_CHANCE = 1e-4


def has_learnt_from(model: Model, table: Dataset, weights: str | None) -> bool:
    """Whether these are the rows that the counts came from, or some of them, or them and more.

    Then one set of counts fits inside the other in every cell. Fresh rows may fit too, so the two
    must also be equal, or else far more alike than separate samples would be.
    """
    known = {at: n.counts for at, n in enumerate(model.nodes) if n.counts is not None}
    if not known:
        return False
    columns = find_columns(model, table)
    encode = Encoder([node.variable for node in model.nodes], columns, lenient=True)
    tallier = Tallier(model, [model.positions[name] for name in columns])
    cases = weighted_chunks(table, columns.values(), weights).map(encode)
    tally, to_infer = cases.total_and_keep(tallier)
    shown = tallier.by_node(tally.counts + tally.shown_counts)
    rules = {at: node.rule for at, node in enumerate(model.nodes) if isinstance(node.rule, Table)}
    pairs = [
        (seen, shown[at])
        for at in known
        if (seen := rules[at].seen) is not None and shown[at].any()
    ]
    slack = _ROUNDING * max(tally.weight, 1)
    is_part = all((now <= then + slack).all() for then, now in pairs)
    is_whole = all((then <= now + slack).all() for then, now in pairs)
    if pairs and (is_part or is_whole) and (is_part == is_whole or _are_too_alike(pairs)):
        return True
    if not tally.rows_to_infer:
        return False
    # Where cells are hidden, the rows that EM learnt from give its counts again.
    lowered, direct = solver_for(model), tallier.by_node(tally.counts)
    try:
        expected = to_infer.total(lambda part: expectation(lowered, part)).counts
    except DataError:
        return False
    totals = ((direct[at] + table_in(lowered.factors, expected, at), known[at]) for at in known)
    return all(
        abs(now.sum() - then.sum()) <= slack and np.allclose(now, then, rtol=0.005, atol=0.1)
        for now, then in totals
    )


def _are_too_alike(pairs: list[tuple[Array, Array]]) -> bool:
    """Pearson's test that two samples have one distribution, read at its lower tail."""
    from scipy.special import gammainc

    statistic = freedoms = 0.0
    for first, second in pairs:
        in_both = first.any(axis=1) & second.any(axis=1)
        first, second = first[in_both], second[in_both]
        totals, cells = (
            [each.sum(axis=1, keepdims=True) for each in (first, second)],
            first + second,
        )
        gaps = (first * totals[1] - second * totals[0]) ** 2 / (totals[0] * totals[1])
        statistic += float((gaps[cells > 0] / cells[cells > 0]).sum())
        freedoms += float(np.count_nonzero(cells) - len(cells))
    return freedoms >= _FEWEST_FREEDOMS and bool(gammainc(freedoms / 2, statistic / 2) < _CHANCE)
