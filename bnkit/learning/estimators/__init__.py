"""The estimator of each kind of rule that data can teach, and all of a model's as one problem for EM."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import Stream
from bnkit.learning.estimators.normals import NormalEstimator
from bnkit.learning.estimators.setting import Expectation, Setting, expectation
from bnkit.learning.estimators.tables import TableEstimator
from bnkit.learning.tally import Tallier, Tally
from bnkit.model.family import Family
from bnkit.model.model import Model
from bnkit.model.rules import Normal, Rule, Table

Estimator = TableEstimator | NormalEstimator
ESTIMATORS: dict[type[Rule], type[Estimator]] = {Table: TableEstimator, Normal: NormalEstimator}


class Estimators:
    """Its parameters are a list, with those of each estimator."""

    def __init__(self, model: Model, tallier: Tallier, tally: Tally, to_infer: Stream) -> None:
        self._setting = Setting(model, tallier, tally, to_infer, placeholder)
        by_kind: dict[type[Rule], list[int]] = {}
        for position, node in enumerate(model.nodes):
            if node.rule.is_learnable:
                by_kind.setdefault(type(node.rule), []).append(position)
        self._each = [ESTIMATORS[kind](self._setting, own) for kind, own in by_kind.items()]

    def rules(self, expected: Expectation | None) -> dict[int, Rule]:
        """The learnt rules by position, with what EM expected if it was needed."""
        return {at: rule for each in self._each for at, rule in each.rules(expected).items()}

    @property
    def remarks(self) -> list[str]:
        """On the last `rules`."""
        return [remark for each in self._each for remark in each.remarks]

    @property
    def needs_restarts(self) -> bool:
        return any(each.needs_restarts for each in self._each)

    def scale(self, objective: float) -> float:
        """The size of a log density depends on the units, so there a gain is judged by the case."""
        return self._setting.tally.weight if self._setting.model.continuous else abs(objective)

    def start(self, random: np.random.Generator) -> list[Any]:
        return [each.start(random) for each in self._each]

    def expectation(self, parameters: list[Any]) -> Callable[[Cases], Expectation]:
        solver = self._setting.solver
        for each, own in zip(self._each, parameters, strict=True):
            solver = each.installed(solver, own)
        return partial(expectation, solver, self._setting.tallier.ledger)

    def maximise(self, expected: Expectation, parameters: list[Any]) -> list[Any]:
        pairs = zip(self._each, parameters, strict=True)
        return [each.maximise(expected, own) for each, own in pairs]

    def log_prior(self, parameters: list[Any]) -> float:
        return sum(each.log_prior(own) for each, own in zip(self._each, parameters, strict=True))


def placeholder(rule: Rule, family: Family) -> Rule:
    return ESTIMATORS[type(rule)].placeholder(family)
