"""What stops a kernel short, and the refusal of a job that is past the memory limit."""

from bnkit.errors import TooLargeError
from bnkit.runtime.memory import HOW_TO_RAISE, cell_limit, describe_cells

READY = 0
TOO_LARGE = 1
TOO_LONG = 2  # for plain Python, or for a thread that must hear Ctrl-C
NEEDS_ROOM = 3  # in the workspace
UNFINISHED = 4  # it has had a fair turn, and goes on if it is called again


def require_room(cells: float) -> None:
    if cells > cell_limit():
        raise too_large(cells)


def too_large(cells: float) -> TooLargeError:
    return TooLargeError(
        f"the best plan found for an exact answer needs at least {describe_cells(cells)} of "
        f"memory, over the limit of {describe_cells(cell_limit())}. For a posterior, ask for an "
        "approximate one with method='weighting', 'gibbs', 'loopy' or 'variational'. Otherwise "
        f"observe more nodes, or {HOW_TO_RAISE}"
    )
