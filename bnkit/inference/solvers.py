"""The one place that chooses a solver for a model, or refuses the model."""

from typing import TYPE_CHECKING, TypeAlias

from bnkit.inference.discrete.joint import log_probability
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.marginals import marginals
from bnkit.inference.discrete.most_probable import most_probable
from bnkit.inference.discrete.posterior import posterior
from bnkit.model.model import Model

if TYPE_CHECKING:
    from bnkit.inference.gaussian.solver import MixedSolver


class DiscreteSolver(Lowered):
    """Exact elimination. These four are the questions that `Network` puts to any solver."""

    posterior = posterior
    marginals = marginals
    log_probability = log_probability
    most_probable = most_probable


Solver: TypeAlias = "DiscreteSolver | MixedSolver"


def solver_for(model: Model) -> Solver:
    model.require_ready()
    if model.continuous:
        from bnkit.inference.gaussian.solver import MixedSolver

        return MixedSolver(model)
    return DiscreteSolver(model)
