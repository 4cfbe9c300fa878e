"""What an undeclared column holds. Surveys add up to the same one in any order and any chunks."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bnkit.data.cases import measurements
from bnkit.data.columns import Column
from bnkit.model.labels import MISSING_MARKERS, canonical, folded, label_of, trimmed
from bnkit.model.numerals import in_order, number_of
from bnkit.model.variable import UNOBSERVED, Variable
from bnkit.runtime.arrays import Array

MOST_NUMERIC_STATES = 30
MOST_TEXT_STATES = 1000
_MOST_FRACTIONAL_STATES = 8
_KEPT = MOST_TEXT_STATES + 1
_FEW_CODES = 10
_SKIMMED = 48
_NUMBERS_FOR_EACH_STRAY = 20
_TELLING_COINCIDENCES = 10  # with so many expected, the chance of seeing none is 5e-5


@dataclass(frozen=True)
class Survey:
    """Each label's cases. Of more labels than a node may have, only the lowest are kept."""

    numerals: Mapping[tuple[float, str], float]  # by number and label
    words: Mapping[str, float]
    cases: float  # of the filled cells
    is_typed: bool  # whether it holds numbers or booleans themselves, and no text
    levels: tuple[str, ...] | None = None  # of a categorical, in its order

    def __add__(self, other: "Survey") -> "Survey":
        levels = None
        if self.levels is not None and other.levels is not None:
            is_one_order = self.levels == other.levels
            levels = self.levels if is_one_order else in_order({*self.levels, *other.levels})
        numerals, words = Counter(self.numerals), Counter(self.words)
        numerals.update(other.numerals)
        words.update(other.words)
        return Survey(
            _lowest(numerals),
            _lowest(words),
            self.cases + other.cases,
            self.is_typed and other.is_typed,
            levels,
        )

    @cached_property
    def labels(self) -> tuple[str, ...]:
        if self.levels is not None:
            return self.levels
        numerals = [label for _, label in sorted(self.numerals)]
        return tuple(sorted([*numerals, *self.words]) if self.words else numerals)

    @property
    def _numbers(self) -> list[float]:
        return [number for number, _ in self.numerals]

    @property
    def is_measurement(self) -> bool:
        return self.levels is None and not self.words and _are_many(self._numbers)

    @property
    def is_whole(self) -> bool:
        return all(number.is_integer() for number in self._numbers)

    @property
    def could_be_normal(self) -> bool:
        """In a short table fewer numbers will do, if they seldom repeat."""
        fewest = max(self.cases / 3, _FEW_CODES) if self.is_whole else max(self.cases / 2, 1)
        is_numeric = self.levels is None and not self.words
        return self.is_measurement or (is_numeric and len(self.numerals) > fewest)

    @property
    def strays(self) -> list[str]:
        """The few labels that are no number, in a column of many numbers."""
        many = max(MOST_NUMERIC_STATES, _NUMBERS_FOR_EACH_STRAY * len(self.words))
        return sorted(self.words) if self.levels is None and len(self.numerals) > many else []

    @property
    def is_row_number(self) -> bool:
        """Whether whole numbers lie so close together that measurements would repeat, and none do."""
        numbers = self._numbers
        if self._repeats or not self.is_whole:
            return False
        return len(numbers) ** 2 / 2 > _TELLING_COINCIDENCES * (max(numbers) - min(numbers))

    @property
    def is_identifier(self) -> bool:
        """Whether most cases have a label of their own; in a categorical, whether all do."""
        count = len(self.labels)
        if count <= MOST_NUMERIC_STATES:
            return False
        if self.levels is not None:
            return count >= self.cases and not self._repeats
        return count > MOST_TEXT_STATES or 2 * count > self.cases

    @property
    def _repeats(self) -> bool:
        return max([*self.numerals.values(), *self.words.values()], default=0) >= 2


class Surveys(dict[str, Survey]):
    def __add__(self, other: "Surveys") -> "Surveys":
        return Surveys({name: survey + other[name] for name, survey in self.items()})


def are_measurements(labels: Collection[str]) -> bool:
    """Whether these are numbers that are better binned than taken as categories."""
    numbers = [number for label in labels if (number := number_of(label, ".")) is not None]
    return len(numbers) == len(labels) and _are_many(numbers)


def _are_many(numbers: list[float]) -> bool:
    is_whole = all(map(float.is_integer, numbers))
    return len(set(numbers)) > (MOST_NUMERIC_STATES if is_whole else _MOST_FRACTIONAL_STATES)


def survey_column(
    variable: Variable, column: Column, weights: Array | None, may_skim: bool = False
) -> Survey:
    """A row is at least one case, however little it weighs.

    With `may_skim`, many fractions are as good as all, as no other number can undo what they show.
    """
    values = column.values
    if may_skim and values.array.dtype == np.float64 and not values.is_categorical:
        first = values.array[column.codes[:_SKIMMED].clip(0)].tolist() if len(values) else []
        fractions = (
            {number for number in first if number % 1 > 0} if not variable.missing_values else ()
        )
        if len(fractions) > MOST_NUMERIC_STATES:
            return Survey(
                {(number, repr(number)): 1 for number in fractions}, {}, len(fractions), True
            )
    if values.is_categorical:
        return _survey_levels(variable, column, weights)
    cases = column.tally(None if weights is None else np.maximum(weights, 1))
    numbers = measurements(variable, values)
    is_number = ~np.isnan(numbers) & (cases > 0)
    filled = float(cases[is_number].sum())
    if np.count_nonzero(is_number) > _KEPT:
        is_number &= numbers <= np.unique(numbers[is_number])[:_KEPT][-1]
    numerals: dict[tuple[float, str], float] = defaultdict(float)
    found = values.array[is_number], numbers[is_number].tolist(), cases[is_number].tolist()
    for value, number, count in zip(*found, strict=True):
        plain = value if value in variable.codes else values.plain(value)
        numerals[number, canonical(plain)] += count
    words: Counter[str] = Counter()
    for at in np.flatnonzero(np.isnan(numbers) & (cases > 0)):
        if len(words) < _KEPT and variable.match(values.array[at]) != UNOBSERVED:
            words[canonical(values.array[at])] += cases[at]
    return Survey(_lowest(numerals), words, filled + words.total(), not values.texts)


def _lowest(cases: Mapping[Any, float]) -> dict[Any, float]:
    return dict(sorted(cases.items())[:_KEPT])


def _survey_levels(variable: Variable, column: Column, weights: Array | None) -> Survey:
    """Every level is a state as it stands, even one like NA, unless the node declares it missing."""
    values = column.values.array
    labels = list(map(canonical, values))
    if len(set(labels)) < len(labels):
        labels = [trimmed(label_of(value)) for value in values]
    never_missing = MISSING_MARKERS - {"", *map(folded, variable.missing_values)}
    kept = {
        label: at
        for at, label in enumerate(labels)
        if folded(label) in never_missing or variable.match(values[at]) != UNOBSERVED
    }
    cases = np.full(len(values), float(len(column.codes)))  # counted only where it can matter
    if len(kept) > MOST_NUMERIC_STATES:
        cases = column.tally(None if weights is None else np.maximum(weights, 1))
    numbers = column.values.numbers.tolist()
    return Survey(
        {(numbers[at], k): cases[at] for k, at in kept.items() if not math.isnan(numbers[at])},
        {label: cases[at] for label, at in kept.items() if math.isnan(numbers[at])},
        float(cases[list(kept.values())].sum()),
        not column.values.texts,
        tuple(kept),
    )
