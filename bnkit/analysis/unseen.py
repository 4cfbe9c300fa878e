"""The rows in which a MAP classifier meets a combination of features that it has never seen."""

from dataclasses import replace

import numpy as np

from bnkit.inference.discrete import rows
from bnkit.inference.solvers import solver_for
from bnkit.model.model import Model
from bnkit.model.rules import Table
from bnkit.runtime.arrays import Array


class UnseenCombinations:
    """Under tables with no prior, exactly the unseen combinations are impossible."""

    def __init__(self, model: Model, target: int) -> None:
        nodes = []
        for node in model.nodes:
            if node.counts is not None and not node.rule.needs_fixed_states:
                counts = np.where(node.counts.any(axis=1, keepdims=True), node.counts, 1)
                nodes.append(replace(node, rule=Table(counts / counts.sum(axis=1, keepdims=True))))
        self._target, self._lowered = target, solver_for(model.with_nodes(nodes))

    def count(self, codes: Array) -> int:
        return int((rows.score(self._lowered, codes, self._target)[1] == -np.inf).sum())
