"""The limit on the memory that one table or one question may take."""

import os
import re

from bnkit.errors import NetworkError

BYTES_PER_CELL = 8
_MOST_CELLS = 2**32 - 1  # the engine addresses cells with 32 bits
_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_limit: int | None = None

HOW_TO_RAISE = "raise the limit with bnkit.set_memory_limit() or BNKIT_MEMORY_LIMIT"


def set_memory_limit(limit: float | str | None) -> None:
    """Limit the working memory of a question: bytes, or text such as "8GB".

    None restores the default, which is BNKIT_MEMORY_LIMIT from the environment, or else 4 GB.
    """
    global _limit
    _limit = None if limit is None else _parse(limit)


def memory_limit() -> int:
    """The limit in bytes."""
    global _limit
    if _limit is None:
        _limit = _parse(os.environ.get("BNKIT_MEMORY_LIMIT", "4GB"))
    return _limit


def cell_limit() -> int:
    """The limit in numbers held."""
    cells = (_limit or memory_limit()) // BYTES_PER_CELL
    return cells if cells < _MOST_CELLS else _MOST_CELLS  # min() would show in a small query's time


def describe_cells(cells: float) -> str:
    """The memory that so many numbers take, for a message."""
    size = min(cells, 1e300) * BYTES_PER_CELL
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def _parse(limit: float | str) -> int:
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:E\+?\d\d?)?)\s*([KMGT]?)(I?)B?\s*", str(limit).upper())
    if not match or float(match[1]) == 0:
        raise NetworkError(f"{limit!r} is not a memory limit; give bytes, or a size such as 8GB")
    unit = 1024 ** list(_UNITS).index(match[2]) if match[3] else _UNITS[match[2]]
    return int(float(match[1]) * unit)
