"""Fix the variables that wait for data, in as few passes over it as will do."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnkit.data.cases import Encoder
from bnkit.data.streams import Stream
from bnkit.data.table import Chunk
from bnkit.errors import DataError, NetworkError, listing, warn
from bnkit.learning.binning import Histograms, histogram, with_edges
from bnkit.learning.states import ColumnPolicy
from bnkit.learning.survey import Surveys, survey_column
from bnkit.model.variable import Variable


class Settled(NamedTuple):
    variables: list[Variable]  # with their states and edges
    chunks: Stream  # now cheap to read again
    left_out: dict[str, str]  # by column, the reason


def forgotten(variable: Variable) -> Variable:
    """The variable as declared, without what earlier data settled."""
    if variable.bins and variable.bins.is_learnt:
        return replace(variable, states=(), bins=replace(variable.bins, edges=None))
    return replace(variable, states=()) if variable.is_open else variable


def settle(
    variables: list[Variable],
    columns: dict[str, str],
    chunks: Stream,
    policy: ColumnPolicy,
    if_empty: Mapping[str, Variable],
) -> Settled:
    """A variable whose column is empty in these rows becomes what `if_empty` has for it."""
    opened = [variable for variable in variables if variable.is_open and variable.name in columns]
    if not opened and all(variable.size for variable in variables):
        return Settled(variables, chunks, {})
    surveys, chunks = _surveyed(opened, columns, chunks, policy)
    settled, left_out = {}, {}
    for variable in variables:
        name, survey = variable.name, surveys.get(variable.name)
        if survey is None:
            settled[name] = variable
        elif not survey.labels and name in if_empty:
            settled[name] = if_empty[name]
        elif reason := policy.left_out(variable, survey):
            left_out[columns[name]] = reason
        else:
            settled[name] = policy.settled(variable, survey, columns[name])
    if whole := [
        columns[name]
        for name, survey in surveys.items()
        if name in settled and settled[name].is_continuous and survey.is_whole
    ]:
        warn(
            f"{listing(map(repr, whole))}: whole numbers, taken as measurements and given a normal "
            "distribution. If any is a code, make that column categorical or declare its states, "
            "or list the columns that are continuous"
        )
    while waiting := [variable for variable in settled.values() if not variable.size]:
        ready = {v: _teacher(v, settled) for v in waiting}
        ready = {v: teacher for v, teacher in ready.items() if teacher.states}
        if not ready:
            names = listing(variable.name for variable in waiting)
            raise NetworkError(f"the supervised bins of {names} wait for each other")
        found = chunks.total(_histogrammer(ready, columns))
        for variable in ready:
            name, seen = variable.name, found[variable.name]
            is_empty = not seen.rows and name in if_empty
            settled[name] = (
                if_empty[name] if is_empty else with_edges(variable, seen, columns[name])
            )
    return Settled(list(settled.values()), chunks, left_out)


@dataclass(frozen=True)
class _Surveyed:
    surveys: Surveys
    rows: int
    dropped: Counter[str]

    def __add__(self, other: "_Surveyed") -> "_Surveyed":
        surveys = self.surveys + other.surveys
        return _Surveyed(surveys, self.rows + other.rows, self.dropped + other.dropped)


def _surveyed(
    variables: list[Variable], columns: dict[str, str], chunks: Stream, policy: ColumnPolicy
) -> tuple[Surveys, Stream]:
    def survey(chunk: Chunk) -> tuple[_Surveyed, Chunk]:
        surveys = Surveys(
            (
                v.name,
                survey_column(v, chunk.columns[columns[v.name]], chunk.weights, policy.measures(v)),
            )
            for v in variables
        )
        return _Surveyed(surveys, chunk.size, chunk.dropped), chunk

    total, chunks = chunks.total_and_keep(survey)
    if not total.rows and not all(variable.size for variable in variables):
        raise no_rows("the data", total.dropped)
    return total.surveys, chunks


def no_rows(label: str, dropped: Mapping[str, int]) -> DataError:
    reasons = listing(f"{count:,} {why}" for why, count in dropped.items())
    return DataError(f"{label} has no rows to learn from" + (f" ({reasons})" if reasons else ""))


_NO_TEACHER = Variable("", ("all rows",))


def _teacher(variable: Variable, variables: dict[str, Variable]) -> Variable:
    supervised = variable.bins and variable.bins.supervised
    if supervised and variables[supervised].is_continuous:
        raise NetworkError(
            f"the bins of {variable.name} cannot be supervised by {supervised}, which is continuous"
        )
    return variables[supervised] if supervised else _NO_TEACHER


def _histogrammer(
    teachers: dict[Variable, Variable], columns: dict[str, str]
) -> Callable[[Chunk], Histograms]:
    distinct = list(dict.fromkeys(teachers.values()))
    for teacher in distinct:
        if teacher is not _NO_TEACHER and teacher.name not in columns:
            raise NetworkError(f"supervised bins need a column for {teacher.name}")
    encode = Encoder(distinct, columns)

    def histograms(chunk: Chunk) -> Histograms:
        cases, found = encode(chunk), Histograms()
        for variable, teacher in teachers.items():
            classes = cases.codes[distinct.index(teacher)]
            classes = classes if teacher.name else np.zeros_like(classes)
            chunk.numbers(columns[variable.name])
            column = chunk.columns[columns[variable.name]]
            found[variable.name] = histogram(
                variable, column, classes, len(teacher.states), cases.weights
            )
        return found

    return histograms
