"""What all of a table's texts show, for what no chunk can decide: above all, the decimal mark."""

import operator
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as compute

from bnkit.data.columns import Column
from bnkit.model.labels import MISSING_MARKERS
from bnkit.model.numerals import PATTERNS

_WITNESSES = 1000


@dataclass(frozen=True)
class Overview:
    """Of one column."""

    marks: frozenset[str] = frozenset()  # the decimal marks that some number can only have
    has_doubtful_comma: bool = False
    has_numbers: bool = False
    words: frozenset[str] = frozenset()  # up to two texts that are neither numbers nor missing
    names: frozenset[str] = frozenset()  # the table's column names that are among its cells

    def __add__(self, other: "Overview") -> "Overview":
        return Overview(
            self.marks | other.marks,
            self.has_doubtful_comma or other.has_doubtful_comma,
            self.has_numbers or other.has_numbers,
            frozenset(sorted(self.words | other.words)[:2]),
            self.names | other.names,
        )


class Overviews(list[Overview]):
    """Of each column."""

    def __add__(self, other: "Overviews") -> "Overviews":  # type: ignore[override]
        return Overviews(map(operator.add, self, other))


def overview_of(names: Any, texts: Any) -> Overview:
    """From Arrow arrays of the table's column names, and of one column's texts."""
    texts = texts.cast(pa.string())
    if len(texts) > _WITNESSES and _are_plain_numbers(texts):
        # Then one number that can only have a point tells all that the rest could.
        first = overview_of(names, texts[:_WITNESSES])
        if first.marks and not _any(compute.is_in(texts, names)):
            return first
    distinct = compute.utf8_trim_whitespace(compute.unique(texts).drop_null())
    by_point, by_comma = (
        compute.match_substring_regex(distinct, f"^{PATTERNS[mark]}$") for mark in ".,"
    )
    only = {".": compute.and_not(by_point, by_comma), ",": compute.and_not(by_comma, by_point)}
    is_number = compute.or_(by_point, by_comma)
    others = distinct.filter(compute.invert(is_number))
    markers = pa.array([*MISSING_MARKERS, "inf", "-inf"])
    words = others.filter(compute.invert(compute.is_in(compute.utf8_lower(others), markers)))
    either_way = distinct.filter(compute.and_(by_point, by_comma))
    return Overview(
        frozenset(mark for mark, fits in only.items() if _any(fits)),
        _any(compute.match_substring(either_way, ",")),
        _any(is_number),
        frozenset(compute.unique(words)[:2].to_pylist()),
        frozenset(distinct.filter(compute.is_in(distinct, names)).to_pylist()),
    )


def _are_plain_numbers(texts: Any) -> bool:
    try:
        texts.filter(compute.not_equal(texts, "")).cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _any(flags: Any) -> bool:
    return bool(compute.any(flags).as_py())


class WholeTable:
    """Looks at all the rows, once, and only if a chunk raises a question that needs them."""

    def __init__(
        self, scan: Callable[[], Iterable[Overviews]], declared: str | None, separator: str = ""
    ) -> None:
        self._scan, self._declared, self._separator = scan, declared, separator
        self._overviews: Overviews | None = None
        self._scanning = threading.Lock()
        self.other_files: Sequence[WholeTable] = ()  # of the same table

    def overviews(self) -> Overviews:
        with self._scanning:
            if self._overviews is None:
                self._overviews = reduce(operator.add, self._scan())
            return self._overviews

    def with_decimal_mark(self, column: Column, position: int) -> Column:
        if not column.values.depends_on_mark:
            return column
        if self._declared:
            values = replace(column.values, decimal=self._declared, is_respelt=True)
        else:
            own = self.overviews()[position]
            values = replace(column.values, decimal=self._mark(own), is_respelt=not own.words)
        return Column(column.codes, values)

    def decimal_mark(self, position: int) -> str | None:
        return self._declared or self._mark(self.overviews()[position])

    def _mark(self, own: Overview) -> str | None:
        """The one mark that the column shows or, if it shows none, that the table's numbers do."""
        shown = own.marks or self._marks_shown()
        if not shown:
            shown = frozenset().union(*(file._marks_shown() for file in self.other_files))
        if not shown:
            # Semicolons part the cells where commas are decimal marks, so they leave 1.234 open.
            return None if own.has_doubtful_comma or self._separator == ";" else "."
        is_hearsay = not own.marks and not own.has_doubtful_comma
        if len(shown) > 1 or (is_hearsay and "," in shown and self._separator == ","):
            return None  # in a file of commas, a column of 1,2 and 2,3 may hold lists
        return next(iter(shown))

    def _marks_shown(self) -> frozenset[str]:
        return frozenset().union(*(each.marks for each in self.overviews() if not each.words))
