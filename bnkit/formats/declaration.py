"""What a reader finds in a file."""

from typing import NamedTuple

from bnkit.model.model import Model
from bnkit.runtime.arrays import Array


class BlankRows(NamedTuple):
    """Rows that the file gave no probabilities. They have stand-ins, so no case may reach them."""

    node: str
    rows: Array
    place: str


class Declaration(NamedTuple):
    model: Model
    data: tuple[str, ...] = ()  # the files to learn from, as written
    blank_rows: tuple[BlankRows, ...] = ()
