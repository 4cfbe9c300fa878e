"""What stops a kernel short, and the refusal of a job that is past a limit."""

import math
from typing import NamedTuple

from bnkit.errors import TooLargeError
from bnkit.runtime.memory import HOW_TO_RAISE, cell_limit, describe_cells
from bnkit.runtime.time_limit import describe_seconds, time_limit

IMPOSSIBLE = -1  # surely, so that logarithms need not be tried
READY = 0
TOO_LARGE = 1  # for one call
TOO_LONG = 2  # for plain Python, or for a thread that must hear Ctrl-C
NEEDS_ROOM = 3  # in the workspace
UNFINISHED = 4  # it has had a fair turn, and goes on if it is called again

NEEDS_STAGES = math.inf  # in place of a log-probability: the case's plan is too large for one call

_APPROXIMATE = (
    "For a posterior, ask for an approximate one with method='weighting', 'gibbs', 'loopy' or "
    "'variational'. Otherwise observe more nodes, or "
)


class Limits(NamedTuple):
    """On a plan that is to run in one call."""

    cells: float
    work: float  # terms, past which it is TOO_LARGE as well
    patience: float  # terms, past which it is TOO_LONG


def require_room(cells: float) -> None:
    if cells > cell_limit():
        raise too_large(cells)


def too_large(cells: float) -> TooLargeError:
    return TooLargeError(
        f"the best plan found for an exact answer needs at least {describe_cells(cells)} of "
        f"memory, over the limit of {describe_cells(cell_limit())}. {_APPROXIMATE}{HOW_TO_RAISE}"
    )


def too_slow(seconds: float, largest: float = 0, how_near: str = "about") -> TooLargeError:
    """`largest` is the cells of the plan's largest table, before any slicing."""
    memory = ""
    if largest > cell_limit():
        memory = (
            f", with a table of {describe_cells(largest)} of memory cut down to the limit of "
            f"{describe_cells(cell_limit())}"
        )
    return TooLargeError(
        f"the best plan found for an exact answer would take {how_near} {describe_seconds(seconds)}"
        f"{memory}; the time limit is {describe_seconds(time_limit())}. {_APPROXIMATE}insist with "
        "bnkit.set_time_limit(), --time-limit or BNKIT_TIME_LIMIT"
    )
