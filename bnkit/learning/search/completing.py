"""Rows with their missing cells drawn from a network, so that a search can score them."""

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import LocalStream
from bnkit.inference.discrete import rows
from bnkit.inference.gaussian.rows import draw
from bnkit.inference.gaussian.versions import Rows
from bnkit.inference.solvers import DiscreteSolver, solver_for
from bnkit.learning.fitting import fit_cases
from bnkit.model.model import Model
from bnkit.model.node import unlearnt
from bnkit.runtime.threads import spans

_MOST_COPIES = 1000

_CELLS_AT_ONCE = 2**22


def unmerged(cases: Cases) -> Cases:
    """Copies of an incomplete row must be completed each in its own way."""
    is_incomplete = (cases.codes < 0).any(axis=0)
    copies = np.where(is_incomplete, np.ceil(cases.weights), 1).clip(1, _MOST_COPIES).astype(int)
    repeated = cases.take(np.repeat(np.arange(cases.size), copies))
    return repeated._replace(weights=np.repeat(cases.weights / copies, copies))


def completed(model: Model, counted: Cases, cases: Cases, random: np.random.Generator) -> Cases:
    """The cases with their missing cells drawn, under the tables that `counted` gives these arcs."""
    blank = Model(tuple(unlearnt(node.variable, node.parents) for node in model.nodes))
    columns = dict(zip(model.names, model.names, strict=True))
    solver = solver_for(fit_cases(blank, LocalStream(lambda: [counted]), columns, "")[0])
    if not isinstance(solver, DiscreteSolver):
        codes, numbers = draw(solver, Rows(cases.codes, cases.numbers), random)
        return cases._replace(
            codes=codes, numbers=np.where(np.isnan(cases.numbers), numbers, cases.numbers)
        )
    codes, gapped = cases.codes.copy(), np.flatnonzero(cases.codes.min(axis=0) < 0)
    for span in spans(len(gapped), _CELLS_AT_ONCE // solver.size):
        block = np.ascontiguousarray(codes[:, gapped[span]])
        codes[:, gapped[span]] = rows.complete(solver, block, np.arange(solver.size), random)[0]
    return cases._replace(codes=codes)
