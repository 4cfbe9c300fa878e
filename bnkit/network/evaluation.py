"""Joins evaluation to learning, so that each fold can be learnt afresh."""

from collections.abc import Mapping
from typing import Any

from bnkit.analysis.evaluation import Validation, evaluate
from bnkit.analysis.regression_scores import Errors
from bnkit.causal.guard import guard_of
from bnkit.data.cases import expected_columns
from bnkit.data.sources import open_table
from bnkit.data.table import Dataset
from bnkit.errors import NetworkError, listing
from bnkit.learning.fitting import fit, with_options
from bnkit.learning.overlap import has_learnt_from
from bnkit.learning.search.learner import learn_again
from bnkit.model.model import Model
from bnkit.model.options import READING_OPTIONS, require_level
from bnkit.model.variable import Variable
from bnkit.results.evaluation import ContinuousEvaluation, Evaluation


class _Learner:
    """A sparse column may be empty in one fold. It then keeps the states that it had."""

    def fit(self, model: Model, rows: Dataset) -> Model:
        return fit(model, rows, if_empty=_settled(model))[0]

    def relearn(self, model: Model, rows: Dataset) -> Model:
        return (
            learn_again(model, rows, _settled(model))[0] if model.search else self.fit(model, rows)
        )

    def has_seen(self, model: Model, rows: Dataset, weights: str | None) -> bool:
        return has_learnt_from(model, rows, weights)


def _settled(model: Model) -> dict[str, Variable]:
    return {node.name: node.variable for node in model.nodes if node.states}


def evaluate_on(
    model: Model, data: Any, target: str, validation: Validation, options: Mapping[str, Any]
) -> Evaluation | ContinuousEvaluation:
    require_level(validation.level)
    model = with_options(model, options)
    unused = options.keys() - {"weights", *READING_OPTIONS}
    if unused and not validation.splits_rows(model):
        raise NetworkError(
            f"{listing(sorted(unused))} would be ignored, as a hold-out scores the network as it "
            "stands; to learn it afresh, pass folds=10"
        )
    if guard := guard_of(model):
        guard.require_joint()
    table = open_table(data, expected_columns(model), model.reading)
    trial = evaluate(model, table, target, _Learner(), validation)
    if isinstance(trial.network, Errors):
        return ContinuousEvaluation(target, trial, validation.level)
    return Evaluation(target, trial, has_costs=validation.costs is not None)
