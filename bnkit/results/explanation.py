"""The result of `Network.explain`."""

import math
from typing import Any

import numpy as np

from bnkit.analysis.costs import decide
from bnkit.analysis.explanation import bayes_table, weigh_findings
from bnkit.analysis.steps import Steps, steps_of
from bnkit.errors import listing
from bnkit.inference.solvers import Solver
from bnkit.model.display import probability_text, text_of_log
from bnkit.model.evidence import Findings, question
from bnkit.model.numerals import exponential
from bnkit.results.result import Result, Section

MOST_FINDINGS = 25
_MOST_STEPS = 40
_LONGEST_PRODUCT = 600


class Derivation(Result, Steps):
    """The product, what was pruned from it, and each elimination."""

    def to_dict(self) -> dict[str, Any]:
        lists: dict[str, Any] = {"eliminations": self.eliminations, "blocks": self.blocks}
        return vars(self) | {key: [each._asdict() for each in own] for key, own in lists.items()}

    def section(self) -> Section:
        lines = [f"Chain rule: {self.product[:_LONGEST_PRODUCT]}"]
        if len(self.product) > _LONGEST_PRODUCT:
            lines[0] += " ..."
        if self.pruned:
            lines.append(f"Pruned, as their tables sum to 1: {listing(self.pruned, _MOST_STEPS)}")
        lines.append(
            f"Multiplied, with the evidence filled in: {listing(self.factors, _MOST_STEPS)}"
        )
        for nodes, switches in self.blocks[:_MOST_STEPS]:
            hidden = f"Integrate out {listing(nodes)}" if nodes else "Take the observed densities"
            lines.append(f"{hidden}, for each state of {listing(switches)}" if switches else hidden)
        for number, step in enumerate(self.eliminations[:_MOST_STEPS], start=1):
            gone, left = ", ".join(step.summed_out), "a number"
            if step.remaining:
                left = f"{step.result_cells:,} over {', '.join(step.remaining)}"
            lines.append(
                f"{number:3}. Sum out {gone}: {step.product_cells:,} cells, leaving {left}"
            )
        if len(self.eliminations) > _MOST_STEPS:
            lines.append(f"     and {len(self.eliminations) - _MOST_STEPS:,} more")
        lines.append(f"Divide by the total. Multiplications in all: {self.multiplications:,}")
        return Section("\n".join(lines))

    def _sections(self) -> list[Section]:
        return [self.section()]


class Explanation(Result):
    """`findings` is about `state`: the most probable one, unless another was asked for."""

    def __init__(self, solver: Solver, findings: Findings, target: int, state: int | None) -> None:
        self.question = question(solver.model, [target], findings)
        self.bayes_table = bayes_table(solver, findings, target)
        log_joint = self.bayes_table["log_joint"].to_numpy()
        self.log_marginal_likelihood = float(np.logaddexp.reduce(log_joint))
        self.marginal_likelihood = exponential(self.log_marginal_likelihood)
        if state is None:
            state = int(decide(self.bayes_table["posterior"].to_numpy()[None], None)[0])
        self.state = solver.model.nodes[target].states[state]
        self.findings = weigh_findings(solver, findings, target, state)
        self.steps = Derivation(**vars(steps_of(solver, findings, target)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "bayes_table": self.bayes_table.to_dict("index"),
            "marginal_likelihood": self.marginal_likelihood,
            "log_marginal_likelihood": self.log_marginal_likelihood,
            "findings": self.findings.to_dict("index"),
            "steps": self.steps.to_dict(),
        }

    def _sections(self) -> list[Section]:
        weights = [self._weights()] if len(self.findings) else []
        return [self._bayes_rule(), *weights, self.steps.section()]

    def _bayes_rule(self) -> Section:
        rows = [[str(self.bayes_table.index.name), "prior", "likelihood", "joint", "posterior"]]
        for state, row in self.bayes_table.iterrows():
            likelihood = text_of_log(row["log_likelihood"]) if row["prior"] else "-"
            cells = [probability_text(row["prior"]), likelihood, text_of_log(row["log_joint"])]
            rows.append([str(state), *cells, probability_text(row["posterior"])])
        rows.append(["P(evidence)", "", "", text_of_log(self.log_marginal_likelihood), ""])
        return Section(self.question, rows)

    def _weights(self) -> Section:
        rows = [["finding", "direction", "without it", "with it", "change"]]
        for _, row in self.findings.head(MOST_FINDINGS).iterrows():
            cells = [*map(probability_text, row[["without", "with"]]), f"{row['change']:+.4f}"]
            cells = ["too large", cells[1], "-"] if math.isnan(row["without"]) else cells
            rows.append([row["finding"], row["direction"], *cells])
        moved = f"{self.bayes_table.index.name}={self.state}"
        return Section(findings_title(moved, len(self.findings)), rows)


def findings_title(moved: str, count: int) -> str:
    title = f"How each finding moves {moved}"
    return f"{title} (the {MOST_FINDINGS} strongest)" if count > MOST_FINDINGS else title
