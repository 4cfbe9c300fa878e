"""The best tree, as a search."""

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import LocalStream
from bnkit.data.table import Places
from bnkit.errors import NetworkError
from bnkit.learning.search.constraints import Constraints
from bnkit.learning.search.scores import Scorer
from bnkit.learning.trees import best_tree, pair_information


def chow_liu(scorer: Scorer, constraints: Constraints) -> list[int]:
    count, allowed = len(scorer.sizes), constraints.allowed_matrix()
    if any(constraints.required) or constraints.most_parents == 0 or (allowed != allowed.T).any():
        raise NetworkError(
            "a Chow-Liu tree has no directions of its own, so it takes only arcs that are forbidden "
            "both ways; for other constraints, use the default search with max_parents=1"
        )
    cases = LocalStream(lambda: [Cases(scorer.codes, scorer.weights, Places(str, ()))])
    gains = pair_information(cases, scorer.sizes.tolist(), list(range(count)), None)
    tree = best_tree(np.where(allowed, gains, -np.inf))
    return [0 if parent is None else 1 << parent for parent in tree]
