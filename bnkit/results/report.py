"""What `Network.report` gives."""

import math
from dataclasses import asdict
from typing import Any

from bnkit.errors import listing
from bnkit.learning.report import THIN, Fit
from bnkit.results.result import Result, Section

_MOST_THIN_ROWS = 10


class Report(Result, Fit):
    """What a fit used, what it left out, and how far its tables can be trusted."""

    def to_dict(self) -> dict[str, Any]:
        derived = {"rows": self.rows, "iterations": self.iterations, "bic": self.bic}
        return asdict(self) | derived | {"thin_rows": [row._asdict() for row in self.thin_rows]}

    def _sections(self) -> list[Section]:
        lines = [f"Rows used: {self.rows_used:,} of {self.rows:,}"]
        if self.weight != self.rows_used:
            lines[0] += f" (total weight {self.weight:,.10g})"
        lists = {
            "Rows dropped": [f"{count:,} {why}" for why, count in self.rows_dropped.items()],
            "Missing cells": [f"{name} {count:,}" for name, count in self.missing_cells.items()],
            "Columns left out": [f"{name} ({why})" for name, why in self.ignored_columns.items()],
        }
        lines += [f"{title}: {listing(each, most=30)}" for title, each in lists.items() if each]
        if self.objectives:
            outcome = "converged" if self.converged else "did not converge (raise max_iterations)"
            lines.append(f"EM {outcome} after {self.iterations} iterations")
        lines.append(
            f"Log-likelihood: {self.log_likelihood:,.2f}   BIC: {self.bic:,.2f}   "
            f"Learnt parameters: {self.parameters:,}"
        )
        if self.log_likelihood == -math.inf:
            lines.append("Some rows are impossible under the declared tables and formulas")
        lines += self.remarks
        if self.thin_rows:
            lines.append(f"Table rows with fewer than {THIN} cases: {self.thin_row_count:,}")
        for node, given, cases in self.thin_rows[:_MOST_THIN_ROWS]:
            row = f"{node} | {given}" if given else node
            lines.append(f"  {row}: {cases:.3g} cases" if cases else f"  {row}: no data")
        return [Section("\n".join(lines))]
