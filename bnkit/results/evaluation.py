"""The result of `Network.evaluate`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from bnkit.analysis.evaluation import Trial
from bnkit.analysis.regression_scores import are_held
from bnkit.errors import listing
from bnkit.results.result import Result, Section
from bnkit.runtime.atomic import FilePath

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CALIBRATION_BINS = 10


class _Scored(Result):
    """Scores over all held-out rows. `baseline` has the same for always giving the prior."""

    _measures: list[str]

    def __init__(self, target: str, trial: Trial) -> None:
        self._trial, self.target, self.method, self.rows = trial, target, trial.method, trial.rows
        self.baseline: Any = trial.baseline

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
            "impossible under the network, and given the prior": trial.notes.impossible,
        }
        names = {
            "Values taken as not observed": trial.notes.unknown,
            "Not observed, as they have no column": trial.absent,
        }
        return [
            *(f"Rows {what}: {count:,}" for what, count in counts.items() if count),
            *(f"{what}: {listing(each)}" for what, each in names.items() if each),
        ]

    def _plain(self, scores: Any) -> dict[str, Any]:
        return dict(vars(scores))

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "rows": self.rows,
            **self._plain(self._trial.network),
            "baseline": self._plain(self.baseline),
            "notes": self._notes(),
        }

    def _section(self, as_text: Callable[[float], str]) -> Section:
        scores = [[str(name), *map(as_text, row)] for name, row in self.metrics.iterrows()]
        title = f"Predicting {self.target} on {self.rows:,} rows, by {self.method}"
        return Section("\n".join([title, *self._notes()]), [["", "network", "baseline"], *scores])


class ContinuousEvaluation(_Scored):
    """The errors of the mean, and the `coverage` and `width` of the intervals at `level`."""

    def __init__(self, target: str, trial: Trial, level: float) -> None:
        super().__init__(target, trial)
        self.rmse, self.mae, self.coverage, self.width = vars(trial.network).values()
        self.level, self._measures = level, list(vars(trial.network))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"level": self.level}

    def _notes(self) -> list[str]:
        return [f"Intervals are to hold {self.level * 100:g}%", *super()._notes()]

    def _sections(self) -> list[Section]:
        return [self._section("{:.5g}".format)]

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Each row's truth against its prediction and its interval."""
        from bnkit.drawing.charts import prediction_chart

        title = (
            f"Predicting {self.target}, by {self.method}\nRMSE {self.rmse:.4g}; "
            f"{self.coverage:.1%} within their {self.level * 100:g}% intervals"
        )
        summaries, truth = self._trial.posteriors, self._trial.truth
        return prediction_chart(title, summaries, truth, are_held(summaries, truth), path)


class Evaluation(_Scored):
    def __init__(self, target: str, trial: Trial, has_costs: bool) -> None:
        super().__init__(target, trial)
        scores: Any = trial.network
        self.accuracy, self.log_loss, self.auc = scores.accuracy, scores.log_loss, scores.auc
        self.cost, self.confusion = scores.cost, scores.confusion
        self._measures = ["accuracy", "log_loss"]
        if scores.auc is not None:
            self._measures.append("auc")
        if has_costs:
            self._measures.append("cost")

    def _plain(self, scores: Any) -> dict[str, Any]:
        return vars(scores) | {"confusion": scores.confusion.to_dict("index")}

    def _sections(self) -> list[Section]:
        confusion = [["true \\ decided", *self.confusion.columns]]
        for state, row in self.confusion.iterrows():
            pairs = zip(row, self.baseline.confusion.loc[state], strict=True)
            confusion.append(
                [str(state), *(f"{own:,.10g} ({usual:,.10g})" for own, usual in pairs)]
            )
        return [
            self._section("{:.4f}".format),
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
