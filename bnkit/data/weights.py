"""Rows with their weights. A row of weight 0 is no row at all, so it brings no state and no error."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np

from bnkit.data.streams import Stream
from bnkit.data.table import Chunk, ColumnFinder, Dataset
from bnkit.errors import DataError
from bnkit.model.labels import is_absent, label_of


def weighted_chunks(table: Dataset, names: Iterable[str], weights: str | None) -> Stream:
    """Chunks of the named columns, weighted by the column `weights` if there is one."""
    if not weights:
        return table.chunks(list(dict.fromkeys(names)))
    hint = ". If these rows have no weights, pass weights=None (--weights '')"
    ColumnFinder(table.names, table.label).require(weights, hint)
    return table.chunks(list(dict.fromkeys([*names, weights]))).map(partial(_weighed, weights))


def _weighed(name: str, chunk: Chunk) -> Chunk:
    column = chunk.columns[name]
    weights = np.append(chunk.numbers(name), np.nan)[column.codes]
    blank = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))
    for row in blank.tolist():
        if not all(_is_empty(each.cell(row)) for each in chunk.columns.values()):
            value = column.cell(row)
            found = "missing (NaN)" if _is_empty(value) else repr(label_of(value))
            raise DataError(
                f"{chunk.places.of(row)}, column {name!r}: the weight is {found}; "
                "it must be a finite number, 0 or more"
            )
    weighed, counted = chunk._replace(weights=weights), np.flatnonzero(weights > 0)
    if len(counted) == chunk.size:
        return weighed
    dropped = Counter({"blank": len(blank), "of weight 0": int((weights == 0).sum())})
    return weighed.take(counted)._replace(dropped=chunk.dropped + dropped)


def _is_empty(value: object) -> bool:
    return is_absent(value) or not label_of(value).strip()
