"""The cases that a prior adds to a node's counts."""

import numpy as np

from bnkit.model.model import Model
from bnkit.model.moments import ratio
from bnkit.model.node import Node
from bnkit.model.options import Learning
from bnkit.model.regression import Regressions
from bnkit.model.rules import Table
from bnkit.runtime.arrays import Array


def pseudo_counts(model: Model, node: Node, counts: Array | None = None) -> Array:
    """An expert's table, if it has a strength, takes the place of the general prior.

    `counts` are the node's own, unless they are given.
    """
    rule, family = node.rule, model.family(node)
    if isinstance(rule, Table) and rule.prior is not None:
        return np.asarray(rule.strength * rule.prior)
    counts = node.counts if counts is None else counts
    prior = even_prior(model.options, family.shape)
    target = model.structure.target if model.structure and model.structure.kind == "map" else None
    if target in node.parents and model.options.prior == "bdeu" and counts is not None:
        return prior * _class_tilt(counts, family.sizes, node.parents.index(target))
    return prior


def follows_from_counts(model: Model, node: Node) -> bool:
    """Whether a table is what its counts give, to the digits that a person would round it to.

    A hand-written one may leave the prior out, and format 1 spread a MAP classifier's evenly.
    """
    assert node.counts is not None
    table, counts = model.full_table(node), node.counts

    def follows(prior: Array | float) -> bool:
        cases = counts + prior
        cases = np.where(cases.any(axis=1, keepdims=True), cases, 1)
        expected = cases / cases.sum(axis=1, keepdims=True)
        return bool((abs(table - expected) <= 2e-3 * expected + 1e-9).all())

    if follows(pseudo_counts(model, node)):
        return True
    return not node.rule.needs_fixed_states and (
        follows(0) or follows(even_prior(model.options, table.shape))
    )


def follows_from_moments(model: Model, node: Node) -> bool:
    """As `follows_from_counts`. Each term is judged at the size of the data, against the sd."""
    assert node.moments is not None
    fitted, numbers = Regressions(node.moments), model.full_table(node)
    expected = fitted.numbers(fitted.prior(normal_strength(model.options), is_blind(model, node)))
    scales = np.abs(fitted.whole.means[0]) + np.sqrt(
        ratio(fitted.whole.scatters[0], fitted.whole.cases)
    )
    gaps = np.abs(numbers - expected) * [1, *scales[:-1], 1]
    rounding = 1e-9 * (scales[-1] + np.abs(expected[:, 1:-1]) @ scales[:-1])
    return bool((gaps.max(axis=1) <= 2e-3 * expected[:, -1] + rounding).all())


def normal_strength(options: Learning) -> float:
    """The cases that the prior of a continuous node is worth."""
    return 0.0 if options.prior == "none" else float(options.strength)


def is_blind(model: Model, node: Node) -> bool:
    """Whether a continuous node's rows are chosen by a node that was declared hidden."""
    return any(model[parent].variable.hidden for parent in node.parents)


def even_prior(options: Learning, shape: tuple[int, ...]) -> Array:
    in_each_cell = {"bdeu": options.strength / (shape[0] * shape[1]), "laplace": options.strength}
    return np.broadcast_to(float(in_each_cell.get(options.prior, 0)), shape)


def _class_tilt(counts: Array, parent_sizes: list[int], axis: int) -> Array:
    """For each row of a MAP classifier's table, its class's share of the cases over an even share.

    Spread so, the prior makes a combination that was never seen as likely in one class as in any
    other. Its posterior is then the class prior, in the tables themselves.
    """
    by_row = counts.sum(axis=1).reshape(parent_sizes)
    by_class = by_row.sum(axis=tuple(set(range(len(parent_sizes))) - {axis}), keepdims=True)
    if not by_class.any():
        return np.ones((len(counts), 1))
    return np.broadcast_to(by_class / by_class.mean(), parent_sizes).reshape(-1, 1)
