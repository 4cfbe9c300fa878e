"""The limit on how long one exact question may be expected to take."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bnkit.errors import NetworkError

_UNITS = {"s": 1, "min": 60, "h": 3600, "d": 86400}
_SPELLINGS = {"s": "|s|secs?|seconds?", "min": "m|mins?|minutes?", "h": "h|hours?", "d": "d|days?"}
_limit: float | None = None
_hurry: ContextVar[float] = ContextVar("hurry", default=math.inf)


def set_time_limit(limit: float | str | None) -> None:
    """Refuse a question that is expected to take longer: seconds, text such as "2h", or "inf".

    None restores the default, which is BNKIT_TIME_LIMIT from the environment, or else 10 minutes.
    """
    global _limit
    _limit = None if limit is None else _parse(limit)


def time_limit() -> float:
    """The limit in seconds."""
    return min(_limit or _parse(os.environ.get("BNKIT_TIME_LIMIT", "10min")), _hurry.get())


@contextmanager
def hurried(seconds: float) -> Iterator[None]:
    """A lower limit, for questions whose answers the caller can do without."""
    token = _hurry.set(min(seconds, _hurry.get()))
    try:
        yield
    finally:
        _hurry.reset(token)


def describe_seconds(seconds: float) -> str:
    for unit, size in (("years", 365 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            count = min(seconds / size, 1e300)
            return f"{count:,.0f} {unit}" if count < 1e6 else f"{count:.0e} {unit}"
    return f"{seconds:.3g} s"


def _parse(limit: float | str) -> float:
    match = re.fullmatch(r"\s*(inf|\d+\.?\d*(?:e[+-]?\d+)?)\s*([a-z]*)\s*", str(limit).lower())
    for unit, spellings in _SPELLINGS.items():
        if match and re.fullmatch(spellings, match[2]) and float(match[1]) > 0:
            return float(match[1]) * _UNITS[unit]
    raise NetworkError(f"{limit!r} is not a time limit; give seconds, a time such as 2h, or inf")
