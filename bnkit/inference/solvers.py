"""The one place that chooses a solver for a model, or refuses the model."""

from bnkit.inference.discrete.joint import log_probability
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.marginals import marginals
from bnkit.inference.discrete.most_probable import most_probable
from bnkit.inference.discrete.posterior import posterior
from bnkit.model.model import Model


class DiscreteSolver(Lowered):
    """Exact elimination. These four are the questions that `Network` puts to any solver."""

    posterior = posterior
    marginals = marginals
    log_probability = log_probability
    most_probable = most_probable


def solver_for(model: Model) -> DiscreteSolver:
    model.require_ready()
    return DiscreteSolver(model)
