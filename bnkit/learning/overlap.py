"""Whether a network has learnt from the rows that are meant to test it. Its counts tell."""

from functools import partial

import numpy as np

from bnkit.data.cases import Cases, Encoder, find_columns
from bnkit.data.streams import Stream
from bnkit.data.table import Dataset
from bnkit.data.weights import weighted_chunks
from bnkit.engine.factors import table_in
from bnkit.errors import DataError
from bnkit.inference.gaussian.ledger import Ledger
from bnkit.inference.solvers import solver_for
from bnkit.learning.estimators.setting import expectation
from bnkit.learning.tally import Tallier, Tally
from bnkit.model.model import Model
from bnkit.model.rules import Table
from bnkit.runtime.arrays import Array

_ROUNDING = 1e-6
_FEWEST_FREEDOMS = 10  # a stratified split matches a few counts on purpose
_FEWEST_EXPECTED = 1  # a rarer cell is nearly always empty, which looks like a close fit
_CHANCE = 1e-4
_FEWEST_SPARE = 5  # cases of a regression, beyond its slopes
_SAME_BY_EM = 0.01
_CASES_TO_PAIR = 400

Pairs = dict[int, tuple[Array, Array]]  # by node, the counts that it has and those of the rows


def has_learnt_from(model: Model, table: Dataset, weights: str | None) -> bool:
    """Whether these are the rows that the counts came from, or some of them, or them and more.

    Then the two sets of counts are equal, or far more alike than those of separate samples.
    """
    known = {at: n.counts for at, n in enumerate(model.nodes) if n.counts is not None}
    if not any(node.has_learnt for node in model.nodes):
        return False
    columns = find_columns(model, table)
    encode = Encoder([node.variable for node in model.nodes], columns, lenient=True)
    tallier = Tallier(model, [model.positions[name] for name in columns])
    cases = weighted_chunks(table, columns.values(), weights).map(encode)
    tally, to_infer = cases.total_and_keep(tallier)
    if tallier.ledger and _have_same_moments(model, tallier.ledger, tally, to_infer):
        return True
    if not known:
        return False
    shown = tallier.by_node(tally.counts + tally.shown_counts)
    rules = {at: node.rule for at, node in enumerate(model.nodes) if isinstance(node.rule, Table)}
    seen = {at: rules[at].seen for at in known if shown[at].any()}
    pairs = {at: (then, shown[at]) for at, then in seen.items() if then is not None}
    slack = _ROUNDING * max(tally.weight, 1)
    is_told = not any(node.moments for node in model.nodes)  # a few counts may match by design
    if (
        is_told
        and pairs
        and all(np.allclose(then, now, rtol=0, atol=slack) for then, now in pairs.values())
    ):
        return True
    if _are_too_alike(model, pairs, cases):
        return True
    if not tally.rows_to_infer or not is_told:
        return False
    # Where cells are hidden, the rows that EM learnt from give its counts again.
    lowered, direct = solver_for(model), tallier.by_node(tally.counts)
    try:
        expected = to_infer.total(lambda part: expectation(lowered, tallier.ledger, part)).counts
    except DataError:
        return False
    totals = ((direct[at] + table_in(lowered.factors, expected, at), known[at]) for at in known)
    return all(
        abs(now.sum() - then.sum()) <= slack and np.allclose(now, then, rtol=0.005, atol=0.1)
        for now, then in totals
    )


def _have_same_moments(model: Model, ledger: Ledger, tally: Tally, to_infer: Stream) -> bool:
    """The likelihood ratio's test that two samples have one regression, read at its lower tail."""
    moments = tally.moments
    if tally.rows_to_infer:
        try:
            moments += to_infer.total(partial(expectation, solver_for(model), ledger)).moments
        except DataError:
            return False
    statistic = freedoms = most_change = 0.0
    positions = list(model.continuous)
    for place, now in ledger.by_node(moments).items():
        if then := model.nodes[positions[place]].moments:
            each = then, now, then + now
            rows = np.all(
                [(m.residuals > 0) & (m.cases > m.ranks + _FEWEST_SPARE) for m in each], axis=0
            )
            first, second, both = (
                m.cases[rows] @ np.log(m.residuals[rows] / m.cases[rows]) for m in each
            )
            statistic += both - first - second
            freedoms += float((then.ranks[rows] + 2).sum())
            most_change = max(most_change, abs(now.cases.sum() / (then.cases.sum() or 1) - 1))
    if (
        freedoms
        and most_change < _ROUNDING
        and statistic < (_SAME_BY_EM if tally.rows_to_infer else _ROUNDING) * freedoms
    ):
        return True
    # What EM expects of any rows is drawn towards the model, and so looks too alike.
    return 10 * tally.rows_to_infer < tally.rows_used and _is_too_low(statistic, freedoms)


def _are_too_alike(model: Model, pairs: Pairs, cases: Stream) -> bool:
    """Pearson's test that two samples have one distribution, read at its lower tail."""
    statistic = freedoms = 0.0
    for then, now in pairs.values():
        in_both = then.any(axis=1) & now.any(axis=1)
        then, now = then[in_both], now[in_both]
        before, after = then.sum(axis=1, keepdims=True), now.sum(axis=1, keepdims=True)
        gaps, cells = (then * after - now * before) ** 2 / (before * after), then + now
        if not _are_whole(then):
            gaps *= (before + after) / before  # so only the new rows' chance is allowed for
        shares = cells / (before + after)
        is_full = shares * np.minimum(before, after) >= _FEWEST_EXPECTED
        statistic += float((gaps[is_full] / cells[is_full]).sum())
        freedoms += float((1 - shares[is_full]).sum())
    if not _is_too_low(statistic, freedoms):
        return False
    some = next(iter(cases))
    if some.size:  # counts vary less by chance where the rows are light
        statistic /= min((some.weights**2).sum() / some.weights.sum(), 1)
    # Nodes that go together vary together, which leaves fewer freedoms (Satterthwaite, 1946).
    excess = 1 + max(_shared_variation(model, pairs, some) / freedoms, 0)
    return _is_too_low(statistic / excess, freedoms / excess)


def _are_whole(counts: Array) -> bool:
    return bool(np.allclose(counts, counts.round(), rtol=0, atol=_ROUNDING))


def _is_too_low(statistic: float, freedoms: float) -> bool:
    from scipy.special import gammainc

    return freedoms >= _FEWEST_FREEDOMS and bool(gammainc(freedoms / 2, statistic / 2) < _CHANCE)


def _shared_variation(model: Model, pairs: Pairs, cases: Cases) -> float:
    """The mean product of what a pair of cases adds to the statistics of two nodes, over all such."""
    cases = cases.take(np.random.default_rng(0).permutation(cases.size)[:_CASES_TO_PAIR])
    added, squares = np.zeros((2, cases.size, cases.size))
    for position, (then, now) in pairs.items():
        codes, cells = cases.codes[model.members(position)], then + now
        shape = [*model.family(model.nodes[position]).sizes, cells.shape[1]]
        rows, states = np.divmod(np.ravel_multi_index(tuple(codes.clip(0)), shape), shape[-1])
        counts = (codes >= 0).all(axis=0) & then[rows].any(axis=1) & (now[rows, states] > 0)
        alike = (rows[:, None] == rows) & counts & counts[:, None]
        in_cell, in_row = (
            np.where(counts, n, 1) for n in (cells[rows, states], cells[rows].sum(1))
        )
        own = alike * cells.sum() * ((states[:, None] == states) / in_cell - 1 / in_row)
        added, squares = added + own, squares + own**2
    couples = np.outer(cases.weights, cases.weights) - np.diag(
        cases.weights * cases.weights.clip(0, 1)
    )
    return float((couples * (added**2 - squares)).sum() / (couples.sum() or 1))
