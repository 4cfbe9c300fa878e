"""The result of `Network.evaluate`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from bnkit.analysis.evaluation import Trial
from bnkit.errors import listing
from bnkit.results.result import Result, Section
from bnkit.runtime.atomic import FilePath

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CALIBRATION_BINS = 10


class Evaluation(Result):
    """Scores over all held-out rows. `baseline` has the same for always giving the class prior."""

    def __init__(self, target: str, trial: Trial, has_costs: bool) -> None:
        self._trial, self.target, self.method = trial, target, trial.method
        scores, self.baseline = trial.network, trial.baseline
        self.accuracy, self.log_loss, self.auc = scores.accuracy, scores.log_loss, scores.auc
        self.cost, self.confusion, self.rows = scores.cost, scores.confusion, trial.rows
        self._measures = ["accuracy", "log_loss"]
        if scores.auc is not None:
            self._measures.append("auc")
        if has_costs:
            self._measures.append("cost")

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
        names = {
            "Values taken as not observed": trial.notes.unknown,
            "Not observed, as they have no column": trial.absent,
        }
        return [
            *(f"Rows {what}: {count:,}" for what, count in counts.items() if count),
            *(f"{what}: {listing(each)}" for what, each in names.items() if each),
        ]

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

    def _sections(self) -> list[Section]:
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
        return [
            Section("\n".join([title, *self._notes()]), scores),
            Section("Confusion matrix, with the baseline's in brackets", confusion),
        ]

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
