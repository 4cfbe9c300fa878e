"""How a posterior moves with each parameter, while the rest of its row keeps its proportions."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnkit.engine.factors import starts, table_in
from bnkit.inference.discrete.derivatives import joint_slopes
from bnkit.inference.discrete.lowering import Lowered
from bnkit.model.evidence import Findings, question
from bnkit.model.options import require_positive
from bnkit.model.rules import NoisyMax
from bnkit.runtime.arrays import Array


class Parameters:
    """Every number that a person or the data set: table entries, noisy effects and leaks."""

    def __init__(self, lowered: Lowered) -> None:
        self._lowered, model = lowered, lowered.model
        factors = lowered.factors
        labels: list[tuple[str, str]] = []  # for each row
        states: list[str] = []
        tables, cells = [np.empty((0, 1))], [np.empty(0, np.int64)]
        discrete = ((at, node) for at, node in enumerate(model.nodes) if at not in model.continuous)
        free = [(at, node) for at, node in discrete if model.free_parameters(node)]
        for position, node in free:
            if not isinstance(node.rule, NoisyMax):
                table = model.full_table(node)
                given = map(", ".join, _settings(lowered, node.parents))
                labels += [(node.name, text) for text in given]
                states += node.states * len(table)
                tables.append(table)
                cells.append(np.arange(*factors.table_start[position : position + 2]))
        self._noisy = {at: node.rule for at, node in free if isinstance(node.rule, NoisyMax)}
        self._declared = {}  # for each noisy node, which of its rows are links or the leak
        for position, noisy in self._noisy.items():
            node, rows = model.nodes[position], noisy.links
            causes = [f"{p}={state} alone" for p in node.parents for state in model[p].states]
            declared = self._declared[position] = np.append(rows[:-1, 1:].any(axis=1), True)
            labels += [
                (node.name, text) for text in itertools.compress([*causes, "leak"], declared)
            ]
            states += [node.states[state] for state in noisy.grades] * int(declared.sum())
            tables.append(rows[declared])
        self._cells = np.concatenate(cells)
        self.values = np.concatenate([table.ravel() for table in tables])
        widths = np.concatenate([np.full(*table.shape) for table in tables])
        self._row_starts, self._rows = (
            starts(widths)[:-1],
            np.repeat(np.arange(len(widths)), widths),
        )
        by_row = np.array(labels, object).reshape(-1, 2)[self._rows]
        self.index = pd.MultiIndex.from_arrays(
            [*by_row.T, states], names=["node", "given", "state"]
        )
        self._prepare_covariation(widths)

    def _prepare_covariation(self, widths: Array) -> None:
        # A row's dominant entry is kept apart, as 1 - 0.999999999 has few good digits.
        self._is_top = self.values > 0.5
        minor = np.where(self._is_top, 0, self.values)
        others = self._by_row(minor)
        is_certain = others == 0  # then the other entries share any change equally
        self._shares_of_top = np.where(is_certain, ~self._is_top, minor) / np.where(
            is_certain, widths[self._rows] - 1, others
        )
        self._over_rest = 1 / (1 - minor)

    def _by_row(self, cells: Array) -> Array:
        return np.add.reduceat(cells, self._row_starts)[self._rows] if len(cells) else cells

    def covaried(self, slopes: Array) -> Array:
        """Derivatives along each parameter, from free derivatives laid out like the engine's."""
        own = [slopes[self._cells]]
        for position, noisy in self._noisy.items():
            links = self._lowered.chains.get(position, [position])
            chain = [table_in(self._lowered.factors, slopes, link) for link in links]
            own.append(np.vstack(noisy.slopes(chain))[self._declared[position]].ravel())
        free = np.concatenate(own)
        weighted = free * self.values
        of_others = (self._by_row(weighted) - weighted) * self._over_rest
        return np.asarray(
            free - np.where(self._is_top, self._by_row(free * self._shares_of_top), of_others)
        )


def _settings(lowered: Lowered, parents: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    return itertools.product(*([f"{p}={s}" for s in lowered.model[p].states] for p in parents))


def sensitivity(
    lowered: Lowered,
    findings: Findings,
    target: int,
    state: int,
    parameters: Parameters,
    change: float,
) -> pd.DataFrame:
    """A posterior is a ratio of two straight lines in any one parameter, so its range is exact."""
    require_positive("change", change)
    probability, *slopes = joint_slopes(lowered, findings, [target], state)
    of_joint, of_evidence = map(parameters.covaried, slopes)
    values, derivative = parameters.values, of_joint - probability * of_evidence
    ends = []
    for step in (-np.minimum(values, change), np.minimum(1 - values, change)):
        evidence = 1 + step * of_evidence
        # Where the evidence becomes impossible, the posterior is the same all the way there.
        moved = np.divide(step * derivative, evidence, out=0 * step, where=evidence > 1e-12)
        ends.append((probability + moved).clip(0, 1))
    columns = np.array([values, derivative, np.minimum(*ends), np.maximum(*ends)])
    order = np.argsort(-np.abs(derivative))
    names = ["value", "derivative", "low", "high"]
    frame = pd.DataFrame(columns[:, order].T, parameters.index.take(order), names, copy=False)
    asked = question(lowered.model, [target], findings, lowered.model.nodes[target].states[state])
    frame.attrs = {"question": asked, "probability": probability}
    return frame
