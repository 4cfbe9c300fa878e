"""The rows in which a MAP classifier meets a combination of features that it has never seen."""

from dataclasses import replace

import numpy as np

from bnkit.inference import rows
from bnkit.inference.engine import Engine
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array


class UnseenCombinations:
    """Under tables with no prior, exactly the unseen combinations are impossible."""

    def __init__(self, model: Model, target: int) -> None:
        nodes = []
        for node in model.nodes:
            if node.counts is not None and node.strength is None:
                counts = np.where(node.counts.any(axis=1, keepdims=True), node.counts, 1)
                nodes.append(replace(node, table=counts / counts.sum(axis=1, keepdims=True)))
        self._target, self._engine = target, Engine(model.with_nodes(nodes))

    def count(self, codes: Array) -> int:
        return int((rows.score(self._engine, codes, self._target)[1] == -np.inf).sum())
