"""The best tree, as a search."""

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import LocalStream
from bnkit.data.table import Places
from bnkit.errors import NetworkError
from bnkit.learning.mixed_trees import tree_parents
from bnkit.learning.search.constraints import Constraints
from bnkit.learning.search.scores import Scorer


def chow_liu(scorer: Scorer, constraints: Constraints) -> list[int]:
    count, allowed = len(scorer.sizes), constraints.allowed_matrix()
    is_measured = np.isin(np.arange(count), list(scorer.places))
    is_one_way = (allowed != allowed.T) & (is_measured[:, None] == is_measured)
    if any(constraints.required) or constraints.most_parents == 0 or is_one_way.any():
        raise NetworkError(
            "a Chow-Liu tree has no directions of its own, so it takes only arcs that are forbidden "
            "both ways; for other constraints, use the default search with max_parents=1"
        )
    rows = Cases(scorer.codes, scorer.weights, Places(str, np.arange(len(scorer.weights))))
    cases, nodes = LocalStream(lambda: [rows._replace(numbers=scorer.numbers)]), list(range(count))
    parents = tree_parents(cases, scorer.sizes.tolist(), scorer.places, nodes, None, allowed)
    return [1 << parents[node] if node in parents else 0 for node in nodes]
