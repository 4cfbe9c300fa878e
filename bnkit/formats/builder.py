"""The one place where other tools' networks become a model, and its faults get their lines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bnkit.errors import ModelError, NetworkError, TooLargeError, suggestion
from bnkit.formats.declaration import BlankRows, Declaration
from bnkit.model.checks import check_kinds, check_model
from bnkit.model.distributions import faulty_rows, rescaled
from bnkit.model.family import Family
from bnkit.model.model import Model
from bnkit.model.node import Node, unlearnt
from bnkit.model.rules import Deterministic, NoisyMax, Normal, Table
from bnkit.model.rules.deterministic import is_function
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

ROUNDING = 0.02  # tools that print two decimals write 0.33 three times
_NEGLIGIBLE = 1e-6  # single precision can leave 1 minus the others this far below 0


class Builder:
    """Readers add every variable, and then every table.

    `at` is where the reader is, in its own terms, and `line_of` turns that into a line for a
    message. Errors name the file, that line and the node.
    """

    def __init__(self, source: str, line_of: Callable[[int], int] | None = int) -> None:
        self.name = self.description = ""
        self.at = 0
        self._source, self._line_of = source, line_of
        self._variables: dict[str, Variable] = {}
        self._nodes: dict[str, Node] = {}
        self._places: dict[str, int] = {}
        self._blank_rows: list[BlankRows] = []

    def error(self, message: str, node: str = "") -> NetworkError:
        return NetworkError(": ".join(filter(None, [self._place(), node, message])))

    def unsupported(self, feature: str, node: str) -> NetworkError:
        return self.error(f"bnkit cannot represent {feature} from this format", node)

    def _place(self) -> str:
        return f"{self._source}:{self._line_of(self.at)}" if self._line_of else self._source

    def add_variable(self, variable: Variable) -> None:
        name = variable.name
        if name in self._variables:
            raise self.error("the node is declared twice", name)
        if not variable.size:
            raise self.error("a node needs at least one state", name)
        try:
            variable.check()
        except ModelError as error:
            raise self.error(error.message, name) from None
        self._variables[name], self._places[name] = variable, self.at

    def variable(self, name: str) -> Variable:
        if name not in self._variables:
            raise self.error(f"{name!r} is not a node{suggestion(name, self._variables)}")
        return self._variables[name]

    def shape(self, name: str, parents: Sequence[str]) -> tuple[int, int]:
        """The rows and columns of a node's table, if it is within the memory limit."""
        family = self.family(name, parents)
        try:
            family.require_room()
        except TooLargeError as error:
            raise OversizedFileError(f"{self._place()}: {error}") from None
        try:
            check_kinds(family)
        except ModelError as error:
            raise self.error(error.message, name) from None
        return family.switches.shape

    def family(self, name: str, parents: Sequence[str]) -> Family:
        return Family(self.variable(name), tuple(map(self.variable, parents)))

    def numbers(self, text: str, node: str) -> Array:
        """The numbers in a text, between which are spaces or commas."""
        words = text.replace(",", " ").split()
        try:
            return np.array(words, float)
        except ValueError:
            word = next(word for word in words if not _is_number(word))
            raise self.error(f"{word!r:.40} is not a number", node) from None

    def add_table(
        self, name: str, parents: Sequence[str], numbers: Array, child_slowest: bool = False
    ) -> None:
        """All of a node's numbers. The last parent varies fastest among the parents."""
        if not numbers.size:
            self.add_without_table(name, parents)
            return
        rows, size = self.shape(name, parents)
        if numbers.size != rows * size:
            raise self.error(f"the table has {numbers.size:,} numbers, not {rows * size:,}", name)
        table = numbers.reshape(size, rows).T if child_slowest else numbers.reshape(rows, size)
        if faulty_rows(table, ROUNDING):
            if len(blank := np.flatnonzero(~table.any(axis=1) | np.isnan(table).all(axis=1))):
                self._blank_rows.append(BlankRows(name, blank, self._place()))
                table = table.copy()
                table[blank] = 1 / size
            table = self.distributions(name, table, partial(self._describe_row, name, parents))
        table = np.ascontiguousarray(rescaled(table))
        self._add(Node(self.variable(name), tuple(parents), Table(table)))

    def add_without_table(self, name: str, parents: Sequence[str]) -> None:
        """A node that waits for data."""
        self.shape(name, parents)
        self._add(unlearnt(self.variable(name), tuple(parents)))

    def add_rows(
        self,
        name: str,
        parents: Sequence[str],
        codes: Sequence[Sequence[int]],
        texts: list[str],
        default: str | None = None,
    ) -> None:
        """Rows in any order. `codes` has, for each parent, its state in each of the `texts`."""
        if not texts and default is None:
            self.add_without_table(name, parents)
            return
        count, size = self.shape(name, parents)
        rows = np.zeros(len(texts), np.int64)
        for parent, states in zip(parents, codes, strict=True):
            rows = rows * len(self.variable(parent).states) + np.array(states, np.int64)
        given = np.bincount(rows, minlength=count)
        if given.max() > 1:
            row = self._describe_row(name, parents, int(given.argmax()))
            raise self.error(f"the row{row} is given twice", name)
        if default is None and not given.all():
            row = self._describe_row(name, parents, int(given.argmin()))
            raise self.error(f"there is no row{row}", name)
        table = np.empty((count, size))
        if default is not None:
            table[:] = self._rows(name, [default], size)
        table[rows] = self._rows(name, texts, size)
        self.add_table(name, parents, table)

    def _rows(self, name: str, texts: list[str], size: int) -> Array:
        # An infinity ends each row, so that one conversion also shows rows of the wrong length.
        numbers = self.numbers(" inf ".join([*texts, ""]), name)
        if numbers.size != len(texts) * (size + 1) or np.isfinite(numbers[size :: size + 1]).any():
            text = next(text for text in texts if len(self.numbers(text, name)) != size)
            raise self.error(f"the row {text.strip()!r:.60} does not have {size} numbers", name)
        return numbers.reshape(-1, size + 1)[:, :size]

    def add_choices(self, name: str, parents: Sequence[str], states: Sequence[str | None]) -> None:
        """A deterministic node: its state for each row, or None for a row that cannot occur."""
        rows, size = self.shape(name, parents)
        if len(states) != rows:
            raise self.error(f"there are {len(states):,} results for {rows:,} rows", name)
        variable, table = self.variable(name), np.zeros((rows, size))
        results = [variable.states[0] if state is None else state for state in states]
        table[np.arange(rows), self.state_codes(name, results, name)] = 1
        if len(blank := np.flatnonzero([state is None for state in states])):
            self._blank_rows.append(BlankRows(name, blank, self._place()))
        self._add(Node(variable, tuple(parents), Deterministic(table)))

    def mark_deterministic(self, name: str) -> None:
        """For a node that the file calls so, though it gives it a table of 0 and 1."""
        node = self._nodes[name]
        table = node.rule.probabilities if isinstance(node.rule, Table) else None
        if table is not None and is_function(table):
            self._nodes[name] = replace(node, rule=Deterministic(table))

    def add_noisy(self, name: str, parents: Sequence[str], noisy: NoisyMax) -> None:
        self._add(Node(self.variable(name), tuple(parents), noisy))

    def add_normal(self, name: str, parents: Sequence[str], numbers: Array) -> None:
        """A row of intercept, slopes and sd for each combination of the discrete parents."""
        rows = self.shape(name, parents)[0]
        if len(numbers) != rows:
            raise self.error(f"there are {len(numbers):,} distributions for {rows:,} rows", name)
        self._add(Node(self.variable(name), tuple(parents), Normal(numbers)))

    def state_codes(self, name: str, states: Sequence[str], asking: str) -> list[int]:
        variable = self.variable(name)
        try:
            return list(map(variable.codes.__getitem__, states))
        except KeyError as error:
            raise self.error(variable.mismatch(error.args[0]), asking) from None

    def distributions(self, name: str, table: Array, describe: Callable[[int], str]) -> Array:
        table = without_negative_rounding(table)
        if faults := faulty_rows(table, ROUNDING):
            row, fault = faults[0]
            raise self.error(fault + describe(row), name)
        return np.ascontiguousarray(rescaled(table))

    def _describe_row(self, name: str, parents: Sequence[str], row: int) -> str:
        return f" for {self.family(name, parents).describe_row(row)}" if parents else ""

    def _add(self, node: Node) -> None:
        if node.name in self._nodes:
            raise self.error("the node has two tables", node.name)
        self._nodes[node.name], self._places[node.name] = node, self.at

    def describe(self, name: str, title: str, description: str) -> None:
        """Add texts that the file gives apart from the node itself."""
        self._variables[name] = replace(self.variable(name), title=title, description=description)

    def declaration(self) -> Declaration:
        if not self._variables:
            raise self.error("the file has no nodes")
        for name, variable in self._variables.items():
            self._nodes.setdefault(name, unlearnt(variable))
        nodes = (replace(self._nodes[name], variable=v) for name, v in self._variables.items())
        # Formats that insist on a name are given "unknown", by other tools and by ours.
        model = Model(tuple(nodes), "" if self.name == "unknown" else self.name, self.description)
        try:
            check_model(model)
        except ModelError as error:
            self.at = self._places[error.node]
            raise self.error(error.message, error.node) from None
        return Declaration(model, blank_rows=tuple(self._blank_rows))


def without_negative_rounding(numbers: Array) -> Array:
    is_rounding = (numbers < 0) & (numbers > -_NEGLIGIBLE)
    return np.where(is_rounding, 0, numbers) if is_rounding.any() else numbers


class OversizedFileError(TooLargeError, NetworkError):
    """A file declares a table past the memory limit."""


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
