"""The result of `Network.explain` for a continuous node."""

from typing import Any

import pandas as pd

from bnkit.analysis.explanation import component_table, shifts_by_finding
from bnkit.analysis.steps import steps_of
from bnkit.inference.gaussian.solver import MixedSolver
from bnkit.model.display import number_text, probability_text
from bnkit.model.evidence import Findings, question
from bnkit.results.explanation import MOST_FINDINGS, Derivation, findings_title
from bnkit.results.result import Result, Section

_MOST_COMPONENTS = 20


class ContinuousExplanation(Result):
    """`components` has a row for each combination of the hidden switches that matter.

    `findings` says how each one moves the mean and the sd, while the others stay.
    """

    def __init__(self, solver: MixedSolver, findings: Findings, target: int) -> None:
        self.question, self._name = (
            question(solver.model, [target], findings),
            solver.model.names[target],
        )
        switches, mixture = solver.components(findings, target)
        self.mean, self.sd = mixture.mean, mixture.sd
        self.components: pd.DataFrame = component_table(solver.model, switches, mixture)
        self.log_marginal_likelihood = solver.log_probability(findings)
        self.findings = shifts_by_finding(solver, findings, target, mixture)
        self.steps = Derivation(**vars(steps_of(solver, findings, target)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "mean": self.mean,
            "sd": self.sd,
            "components": self.components.to_dict("index"),
            "log_marginal_likelihood": self.log_marginal_likelihood,
            "findings": self.findings.to_dict("index"),
            "steps": self.steps.to_dict(),
        }

    def _sections(self) -> list[Section]:
        shifts = [self._shifts()] if len(self.findings) else []
        return [self._mixture(), *shifts, self.steps.section()]

    def _texts(self, *numbers: float) -> list[str]:
        return ["-" if pd.isna(number) else number_text(number, self.sd) for number in numbers]

    def _mixture(self) -> Section:
        rows, title = [["given", "weight", "mean", "sd"]], self.question
        for given, weight, *numbers in self.components.head(_MOST_COMPONENTS).itertuples(name=None):
            rows += [[given, probability_text(weight), *self._texts(*numbers)]] if given else []
        if len(self.components) > _MOST_COMPONENTS:
            title += f"\nThe {_MOST_COMPONENTS} heaviest of {len(self.components):,} components"
        return Section(title, [*rows, ["in all", "1", *self._texts(self.mean, self.sd)]])

    def _shifts(self) -> Section:
        rows = [["finding", "direction", "mean without it", "change", "sd without it"]]
        for _, row in self.findings.head(MOST_FINDINGS).iterrows():
            numbers = self._texts(*row[["without", "change", "sd_without"]])
            rows.append([row["finding"], row["direction"], *numbers])
        return Section(findings_title(self._name, len(self.findings)), rows)
