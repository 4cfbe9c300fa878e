"""A last row of totals, which a spreadsheet adds and which is no case."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from bnkit.data.columns import Column
from bnkit.errors import DataError
from bnkit.model.labels import folded

_LABELS = ("total", "totals", "grand total", "sum", "all")


def require_no_totals(
    last_row: Sequence[str], column_at: Callable[[int], Iterable[Column]], place: Callable[[], str]
) -> None:
    """Its label only prompts a look. What decides is that a number is the sum of all above it."""
    words = {at: cell for at, cell in enumerate(last_row) if any(map(str.isalpha, cell))}
    if not words or not all(folded(word).rstrip(":") in _LABELS for word in words.values()):
        return
    if any(_is_repeated(column_at(at), word) for at, word in words.items()):
        return  # it is a state
    for position, cell in enumerate(last_row):
        if any(map(str.isdigit, cell)) and _ends_in_its_sum(column_at(position)):
            raise DataError(
                f"{place()}: this row holds the totals of the rows above it, such as "
                f"{cell.strip()}, and would count as a case; delete it"
            )


def _is_repeated(parts: Iterable[Column], word: str) -> bool:
    times = 0
    for codes, values in parts:
        alike = [at for at, value in enumerate(values.array) if str(value).strip() == word.strip()]
        times += int(np.isin(codes, alike).sum())
        if times > 1:
            return True
    return False


def _ends_in_its_sum(parts: Iterable[Column]) -> bool:
    total, last, terms = 0.0, math.nan, 0
    for codes, values in parts:
        numbers = np.append(values.numbers, np.nan)[codes]
        total += float(np.nansum(numbers))
        terms += int(np.count_nonzero(np.nan_to_num(numbers)))
        last = float(numbers[-1]) if len(numbers) else last
    return terms > 2 and math.isclose(total, 2 * last, rel_tol=1e-9)
