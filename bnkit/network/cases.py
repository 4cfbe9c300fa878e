"""One case, whether it comes as evidence or as a row of a data frame."""

from collections.abc import Sequence
from typing import Any

from bnkit.errors import EvidenceError, listing
from bnkit.model.evidence import Evidence, Findings, read_evidence
from bnkit.model.model import Model


def findings_in(model: Model, evidence: Evidence, asked: Sequence[int] = ()) -> Findings:
    if type(evidence) is not dict and hasattr(evidence, "iloc"):
        evidence = _row_as_evidence(model, evidence, [model.names[node] for node in asked])
    return read_evidence(model, evidence)


def _row_as_evidence(model: Model, row: Any, asked: list[str]) -> dict[str, Any]:
    """A row is read as `predict_proba` reads it: other columns, and the target's, are left out."""
    if row.ndim == 1:
        cells = dict(zip(row.index.tolist(), row.array, strict=True))
        are_nodes = all(
            name in model.positions and not model[name].variable.column for name in cells
        )
        if are_nodes and len(cells) == len(
            row
        ):  # a loop over rows would feel the search for columns
            return {name: cell for name, cell in cells.items() if name not in asked}
    from bnkit.data.cases import expected_columns, find_columns, warn_of_unmatched
    from bnkit.data.sources import open_table

    frame = row.to_frame().T if row.ndim == 1 else row
    if len(frame) != 1:
        raise EvidenceError(
            f"evidence is one row, not {len(frame):,}; pick one with .iloc, or use predict_proba"
        )
    table: Any = open_table(frame, expected_columns(model), model.reading)
    table.label = "the row"
    columns = find_columns(model, table)
    if table.names and not columns:
        raise EvidenceError(f"the row has no column for any of {listing(model.names)}")
    warn_of_unmatched(model, table, columns, asked)
    return {
        name: table.frame.iloc[0, table.names.index(column)]
        for name, column in columns.items()
        if name not in asked
    }
