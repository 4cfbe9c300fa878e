"""A classifier for one node of a declared network."""

from dataclasses import replace
from typing import Any

from bnkit.classifiers.base import Classifier
from bnkit.errors import DataError, NetworkError, listing
from bnkit.learning.fitting import with_options
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.variable import Variable
from bnkit.network.loading import load
from bnkit.network.network import Network, model_of, origin_of


class NetworkClassifier(Classifier):
    """Predicts one node of a declared network, given as a Network or a path.

    X's columns are matched by name; an array has the other nodes in order. `prior` and `strength`
    default to the network's own. `class_prior` and `costs` are as in `NaiveBayes`.
    """

    def __init__(
        self,
        network: Any = None,
        target: str | None = None,
        prior: str | None = None,
        strength: float | None = None,
        class_prior: Any = None,
        costs: Any = None,
    ) -> None:
        self.network = network
        self.target = target
        self.prior = prior
        self.strength = strength
        self.class_prior = class_prior
        self.costs = costs

    def _declare(self, features: list[str] | None, y: Any) -> tuple[Model, str, list[str]]:
        if self.network is None or self.target is None:
            raise NetworkError("NetworkClassifier needs a network and the name of its target node")
        network = (
            self.network if isinstance(self.network, Network) else load(self.network, fit=False)
        )
        chosen = {"prior": self.prior, "strength": self.strength}
        model = with_options(model_of(network), {k: v for k, v in chosen.items() if v is not None})
        self._origin, self._names_its_nodes = origin_of(network), bool(model.nodes)
        if not model.nodes:
            names = [
                *(features or (f"x{number}" for number in range(self.n_features_in_))),
                self.target,
            ]
            model = replace(
                model,
                nodes=tuple(Node(Variable(name, is_open=True)) for name in dict.fromkeys(names)),
            )
        target = model[self.target]
        if features is None:
            others = (node.variable for node in model.nodes if node is not target)
            features = [
                variable.column or variable.name for variable in others if not variable.hidden
            ]
            if len(features) != self.n_features_in_:
                raise DataError(
                    f"X has {self.n_features_in_} features, but the network has {listing(features)}"
                )
        return model, target.name, features
