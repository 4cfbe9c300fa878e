"""The result of `Network.evaluate`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from bnkit.analysis.evaluation import Trial, Validation, evaluate
from bnkit.causal.guard import guard_of
from bnkit.data.cases import expected_columns
from bnkit.data.sources import open_table
from bnkit.data.table import Table
from bnkit.errors import NetworkError, listing
from bnkit.learning.fitting import fit, with_options
from bnkit.learning.overlap import has_learnt_from
from bnkit.learning.search.learner import learn_again
from bnkit.model.display import ShownAsText, printable, text_table
from bnkit.model.model import Model
from bnkit.model.options import READING_OPTIONS
from bnkit.model.variable import Variable
from bnkit.runtime.atomic import FilePath

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CALIBRATION_BINS = 10


class Evaluation(ShownAsText):
    """Scores over all held-out rows. `baseline` has the same for always giving the class prior."""

    def __init__(self, target: str, trial: Trial, has_costs: bool) -> None:
        self._trial, self.target, self.method = trial, target, trial.method
        scores, self.baseline = trial.network, trial.baseline
        self.accuracy, self.log_loss, self.auc = scores.accuracy, scores.log_loss, scores.auc
        self.cost, self.confusion, self.rows = scores.cost, scores.confusion, len(trial.truth)
        self._measures = [
            "accuracy",
            "log_loss",
            *["auc"] * (scores.auc is not None),
            *["cost"] * has_costs,
        ]

    @property
    def metrics(self) -> pd.DataFrame:
        both = {"network": self._trial.network, "baseline": self.baseline}
        return pd.DataFrame(
            {k: {m: getattr(s, m) for m in self._measures} for k, s in both.items()}
        )

    def _notes(self) -> list[str]:
        trial = self._trial
        counts = {
            f"left out, as they lack {self.target}": trial.rows_without_truth,
            "impossible under the network, and given the class prior": trial.notes.impossible,
        }
        unknown = [f"Values taken as not observed: {listing(trial.notes.unknown)}"] * bool(
            trial.notes.unknown
        )
        absent = [f"Not observed, as they have no column: {listing(trial.absent)}"] * bool(
            trial.absent
        )
        return (
            [f"Rows {what}: {count:,}" for what, count in counts.items() if count]
            + unknown
            + absent
        )

    def to_dict(self) -> dict[str, Any]:
        network, baseline = (
            vars(scores) | {"confusion": scores.confusion.to_dict("index")}
            for scores in (self._trial.network, self.baseline)
        )
        return {
            "method": self.method,
            "rows": self.rows,
            **network,
            "baseline": baseline,
            "notes": self._notes(),
        }

    def __repr__(self) -> str:
        scores = [["", "network", "baseline"]]
        scores += [
            [str(name), *(f"{value:.4f}" for value in row)] for name, row in self.metrics.iterrows()
        ]
        confusion = [["true \\ decided", *self.confusion.columns]]
        for state, row in self.confusion.iterrows():
            pairs = zip(row, self.baseline.confusion.loc[state], strict=True)
            confusion.append(
                [str(state), *(f"{own:,.10g} ({usual:,.10g})" for own, usual in pairs)]
            )
        title = f"Predicting {self.target} on {self.rows:,} rows, by {self.method}"
        matrix = f"Confusion matrix, with the baseline's in brackets\n{text_table(confusion)}"
        return printable("\n".join([title, *self._notes(), text_table(scores), "", matrix]))

    def plot(self, path: FilePath | None = None) -> "Figure":
        """ROC and calibration curves: of the last state if there are two, or else of each."""
        from bnkit.drawing.charts import evaluation_chart

        trial, states, roc, calibration = self._trial, self.confusion.index, [], []
        for state in (
            [1] if len(states) == 2 else np.argsort(-self.confusion.sum(axis=1).to_numpy())[:6]
        ):
            hits, chances = trial.truth == state, trial.posteriors[:, state].round(12)
            if hits.any() and not hits.all():
                label = f"{self.target}={states[state]}"
                false_rates, true_rates, _ = roc_curve(hits, chances, sample_weight=trial.weights)
                roc.append((label, false_rates, true_rates))
                bins = np.minimum(chances * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
                total, said, seen = (
                    np.bincount(bins, trial.weights * each) for each in (1, chances, hits)
                )
                calibration.append(
                    (label, said[total > 0] / total[total > 0], seen[total > 0] / total[total > 0])
                )
        return evaluation_chart(
            f"Predicting {self.target}, by {self.method}", roc, calibration, path
        )


class _Learner:
    """A sparse column may be empty in one fold. It then keeps the states that it had."""

    def fit(self, model: Model, rows: Table) -> Model:
        return fit(model, rows, if_empty=_settled(model))[0]

    def relearn(self, model: Model, rows: Table) -> Model:
        return learn_again(model, rows, _settled(model)) if model.search else self.fit(model, rows)

    def has_seen(self, model: Model, rows: Table, weights: str | None) -> bool:
        return has_learnt_from(model, rows, weights)


def _settled(model: Model) -> dict[str, Variable]:
    return {node.name: node.variable for node in model.nodes if node.states}


def evaluate_on(
    model: Model, data: Any, target: str, validation: Validation, options: dict[str, Any]
) -> Evaluation:
    model = with_options(model, options)
    unused = options.keys() - {"weights", *READING_OPTIONS}
    if unused and not validation.splits_rows(model):
        raise NetworkError(
            f"{listing(sorted(unused))} would be ignored, as a hold-out scores the network as it "
            "stands; to learn it afresh, pass folds=10"
        )
    if guard := guard_of(model):
        guard.require_joint()
    table = open_table(data, expected_columns(model), model.options)
    trial = evaluate(model, table, target, _Learner(), validation)
    return Evaluation(target, trial, has_costs=validation.costs is not None)
