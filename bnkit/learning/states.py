"""What becomes of a column that declares neither states nor bins: states, bins, or nothing."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from bnkit.errors import DataError, NetworkError, listing
from bnkit.learning.survey import MOST_NUMERIC_STATES, MOST_TEXT_STATES, Survey
from bnkit.model.bins import Bins
from bnkit.model.labels import folded
from bnkit.model.model import Model
from bnkit.model.numerals import in_order
from bnkit.model.variable import MOST_STATES, Continuous, Variable


@dataclass(frozen=True)
class ColumnPolicy:
    """The one policy of `fit`, `learn` and the classifiers, which follows the option `bins`.

    Without that option every column gets states. With it, measurements get bins or stay continuous,
    and a column that says nothing is left out, unless the user named it.
    """

    is_automatic: bool
    bins: Bins | None
    named: Collection[str]
    drops_constants: bool
    keeps_numbers: bool

    def measures(self, variable: Variable) -> bool:
        """Whether measurements in its column would be taken as such."""
        is_target = bool(self.bins and self.bins.supervised == variable.name)
        return (self.keeps_numbers or bool(self.bins)) and not variable.states and not is_target

    def left_out(self, variable: Variable, survey: Survey) -> str | None:
        """The reason, if the column is to have no node."""
        if not self.is_automatic or variable.states or variable.name in self.named:
            return None
        if not survey.labels:
            return "empty"
        if len(survey.labels) == 1 and self.drops_constants:
            return "constant"
        if survey.is_measurement:
            # Supervised bins can tell for themselves whether a column of numbers means anything.
            is_identifier = survey.is_row_number and not (self.bins and self.bins.supervised)
        else:
            is_identifier = survey.is_identifier and not (self.measures(variable) and survey.strays)
        return "like an identifier" if is_identifier else None

    def settled(self, variable: Variable, survey: Survey, column: str) -> Variable:
        if self.measures(variable):
            if survey.strays:
                raise DataError(
                    f"column {column!r} holds numbers, but also {listing(map(repr, survey.strays), 3)}; "
                    "correct or empty those cells, or leave the column out"
                )
            if self.keeps_numbers and survey.could_be_normal:
                return Continuous.like(variable)
            if survey.is_measurement:
                return replace(variable, is_open=False, bins=self.bins)
        return with_states(variable, survey, column, any_size=self.is_automatic)


def column_policy(
    model: Model, named: Collection[str], drops_constants: bool = False
) -> ColumnPolicy:
    choice, target = model.options.bins, model.structure and model.structure.target
    if choice == "mdl" and not target:
        raise NetworkError(
            "bins: mdl needs a `structure`, whose target the bins are to predict; otherwise give "
            "a number of quantiles"
        )
    bins = None
    if choice == "mdl":
        bins = Bins(supervised=target)
    elif choice not in (None, "none", "normal"):
        bins = Bins(quantiles=int(choice or 0))
    named = {*named, target or ""}
    return ColumnPolicy(choice is not None, bins, named, drops_constants, choice == "normal")


def with_states(variable: Variable, survey: Survey, column: str, any_size: bool) -> Variable:
    """The variable with the states that it had, and those that the column adds.

    A text is a state as it is spelt, so 1 and 01 are two. A number has no spelling to go by.
    """
    added = [label for label in survey.labels if label not in variable.codes]
    if survey.is_typed:
        added = [label for label in added if variable.match(label) < 0]
    labels = [*variable.states, *added]
    if not labels:
        raise DataError(
            f"column {column!r} has no values, so declare the states of {variable.name}"
        )
    if survey.levels is None:
        _require_few(variable, column, labels, any_size, is_numeric=not survey.words)
        _require_distinct(variable, column, added)
    elif len(labels) > MOST_STATES:
        raise DataError(f"column {column!r} has more levels than the {MOST_STATES:,} of a node")
    elif set(labels) == set(survey.levels):
        return replace(variable, states=survey.levels)
    is_in_order = variable.states == in_order(variable.states)
    return replace(variable, states=in_order(labels) if is_in_order else tuple(labels))


def _require_few(
    variable: Variable, column: str, labels: list[str], any_size: bool, is_numeric: bool
) -> None:
    if len(labels) == len(variable.states):
        return
    count = f"{len(labels):,}" if len(labels) <= MOST_TEXT_STATES else f"over {MOST_TEXT_STATES:,}"
    is_free = any_size or len(variable.states) > MOST_NUMERIC_STATES
    if is_numeric and len(labels) > (MOST_TEXT_STATES if is_free else MOST_NUMERIC_STATES):
        raise DataError(
            f"column {column!r} has {count} distinct numbers; give {variable.name} `bins`, such as "
            "{quantiles: 4} or {edges: [10, 20]}, or `normal: learn`, or list its `states`. To bin "
            "every such column, set the learning option bins to a number of quantiles, or to mdl "
            "for a classifier"
        )
    if len(labels) > MOST_TEXT_STATES:
        raise DataError(
            f"column {column!r} has {count} distinct values, like an identifier; leave "
            f"{variable.name} out, or list its `states`"
        )


def _require_distinct(variable: Variable, column: str, added: list[str]) -> None:
    seen = {folded(state): state for state in variable.states}
    for label in added:
        other = seen.setdefault(folded(label), label)
        if other != label:
            raise DataError(
                f"column {column!r} has both {other!r} and {label!r}. Declare the states of "
                f"{variable.name}: `states: [{other}, ...]` makes them one, `states: [{other}, "
                f"{label}, ...]` two, as does a categorical column. Or spell them alike"
            )
