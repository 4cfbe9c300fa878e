"""Which of a sheet's first rows names the columns, and whether a later row that is like it does."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from bnkit.data.overview import Overview
from bnkit.data.table import Expected
from bnkit.errors import DataError
from bnkit.model.labels import MISSING_MARKERS, folded
from bnkit.model.numerals import number_of
from bnkit.model.variable import UNKNOWN, Variable

MOST_TITLE_ROWS = 100

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    position: int
    hits: int  # how many of the expected names it has
    rival: int | None = None  # a later row that could as well be the header


def find_header(rows: Rows, expected: Collection[str]) -> Header:
    """The first row that spans the table, as a title does not, and that has an expected name.

    Failing that it has the most expected names, or else it is the first to span the table.
    Notes that a blank row sets apart may span it too, so the row after such a gap is a rival.
    """
    wanted = {folded(name) for name in expected}
    filled = [_filled(row) for row in rows]
    if not any(filled):
        return Header(0, 0)
    width, last = (
        sorted(measure(cells) for cells in filled if cells)[sum(map(bool, filled)) * 3 // 4]
        for measure in (len, max)
    )
    hits = [len(wanted & {folded(cell) for cell in row}) for row in rows]

    def merit(position: int) -> tuple[bool, int, bool, int]:
        cells = filled[position]
        # A frame that was saved with its index leaves the first names empty.
        spans = 4 * len(cells) >= 3 * width or (2 * len(cells) >= width and cells[-1] >= last)
        return spans and hits[position] > 0, 0 if spans else hits[position], spans, -position

    best = max(range(len(rows)), key=merit)
    for later in range(best + 2, min(len(rows), MOST_TITLE_ROWS + 1)):
        if filled[later - 1] or not filled[later]:
            continue
        if hits[later] > hits[best]:
            best = later
        elif not hits[best] and _could_head(rows[best:later], rows[later], rows[later + 1 :]):
            if not _is_other_shape(rows[best:later], rows[later:]):
                return Header(best, 0, rival=later)
            best = later
    return Header(best, hits[best])


def _filled(row: Sequence[str]) -> list[int]:
    return [at for at, cell in enumerate(row) if cell.strip()]


def _could_head(above: Rows, row: Sequence[str], below: Rows) -> bool:
    """Whether a row names the cells below it, and the rows above are no part of their table."""
    above, below = [r for r in above if _filled(r)], [r for r in below if _filled(r)]
    names = [row[at].strip() for at in _filled(row)]
    if len(below) < len(above) or len(set(names)) < len(names):
        return False
    if any(number_of(name, ".") is not None or folded(name) in MISSING_MARKERS for name in names):
        return False
    if sum(max(_filled(r)) <= max(_filled(row)) for r in below) < len(below):
        return False
    has_pattern = False
    for at in _filled(row):
        cells = [r[at].strip() for r in below if at < len(r) and r[at].strip()]
        if {r[at].strip() for r in [*above, row] if at < len(r)} & set(cells):
            return False
        is_numeric = bool(cells) and all(number_of(cell, ".") is not None for cell in cells)
        has_pattern |= is_numeric or len(set(cells)) < len(cells)
    return has_pattern or len(above[0]) != len(row)


def _is_other_shape(above: Rows, table: Rows) -> bool:
    """Whether the rows above fill other columns than any row of the table does."""
    used = {at for row in table for at in _filled(row)}
    return len(above[0]) != len(table[0]) or set(_filled(above[0])) != used


def require_one_header(header: Header, label: str, numbers: Sequence[int]) -> None:
    """`numbers` has each row's line in the file."""
    if header.rival is not None:
        raise DataError(
            f"{label}: the header could be on line {numbers[header.position]} or on line "
            f"{numbers[header.rival]}; delete the notes above it or the blank row below it, or name "
            "the columns to use"
        )


def is_repeated_header(
    names: Sequence[str], others: Sequence[Overview], expected: Expected, place: Callable[[], str]
) -> bool:
    """Whether rows that equal the header come from joining files, or are cases like any other.

    Declared states decide, and then the `others`: all the rows that do not equal it.
    """
    variables = {folded(name): variable for name, variable in expected.items()}
    named = [(name, other) for name, other in zip(names, others, strict=True) if name]
    verdicts = [_is_a_value(name, other, variables.get(folded(name))) for name, other in named]
    if False in verdicts:
        return True
    among_cells = frozenset().union(*(other.names for other in others))
    if all(number_of(name) is not None and name in among_cells for name, _ in named):
        return False
    if all(verdicts) or len(named) == 1:
        return False
    if not any(verdicts) and any(len(other.words) > 1 for _, other in named):
        return True
    raise DataError(
        f"{place()}: this row equals the header, and could be a case or a header that was repeated. "
        "Declare the states of each column, or rename the columns, or delete the repeated headers"
    )


def _is_a_value(name: str, others: Overview, variable: Variable | None) -> bool | None:
    """Whether a column's name is also one of its values; None if nothing tells."""
    if variable and variable.takes_numbers:
        return number_of(name) is not None or name in variable.states
    if variable and variable.states and (variable.match(name) != UNKNOWN or not variable.is_open):
        return variable.match(name) != UNKNOWN
    if name in others.names:
        return True
    is_word_among_numbers = others.has_numbers and not others.words and number_of(name) is None
    return False if is_word_among_numbers else None
