"""Classifiers whose arcs follow from their kind."""

from typing import Any

from bnkit.classifiers.base import Classifier
from bnkit.errors import DataError
from bnkit.model.labels import label_of
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.options import Learning
from bnkit.model.structures import Structure
from bnkit.model.variable import Variable


class _Structured(Classifier):
    _kind: str

    def __init__(
        self,
        prior: str = "bdeu",
        strength: float = 1.0,
        bins: str | int | None = "mdl",
        class_prior: Any = None,
        costs: Any = None,
    ) -> None:
        self.prior = prior
        self.strength = strength
        self.bins = bins
        self.class_prior = class_prior
        self.costs = costs

    def _declare(self, features: list[str] | None, y: Any) -> tuple[Model, str, list[str]]:
        features = features or [f"x{number}" for number in range(self.n_features_in_)]
        target = "target" if getattr(y, "name", None) is None else label_of(y.name)
        if target in features and getattr(y, "name", None) is not None:
            raise DataError(f"X has the column {target!r}, which is y itself; drop it from X")
        while target in features:
            target += "_"
        variables = [Variable(name, is_open=True) for name in features]
        variables.append(Variable(target, tuple(map(label_of, self.classes_))))
        bins = "none" if self.bins is None else self.bins
        options = Learning().changed({"prior": self.prior, "strength": self.strength, "bins": bins})
        model = Model(
            tuple(map(Node, variables)), options=options, structure=Structure(self._kind, target)
        )
        return model, target, features


class NaiveBayes(_Structured):
    """The features are independent, given the class.

    `prior` and `strength` are as in `Network.fit`. `bins` says what becomes of measurements: "mdl"
    (supervised), a number of quantiles, "normal" (they stay continuous), or None (each value is a
    category). `class_prior` is None (as learnt), "uniform", or a share for each class.
    `costs[true][decided]` guides `predict`. After fitting, `network_` is an ordinary Network.
    """

    _kind = "naive_bayes"


class MAPClassifier(_Structured):
    """No independence is assumed, so each combination of features has its own row.

    One that was never seen gets the class prior, with a warning. Parameters as in `NaiveBayes`.
    """

    _kind = "map"


class TAN(_Structured):
    """Naive Bayes, with the best tree of arcs between features. Parameters as in `NaiveBayes`."""

    _kind = "tan"
