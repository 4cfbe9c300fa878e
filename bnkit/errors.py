"""The exceptions and the warning that bnkit raises, and the wording they share."""

import difflib
import sys
import warnings
from collections.abc import Iterable


class BnkitError(Exception):
    """Base class of every error that bnkit raises on purpose."""


class NetworkError(BnkitError, ValueError):
    """A declaration, a network file or an option is wrong."""


class ModelError(NetworkError):
    """A model's own check failed. A reader turns the node and the key into a place in its file."""

    def __init__(self, message: str, key: str = "", node: str = "") -> None:
        super().__init__(f"{node}: {message}" if node else message)
        self.message, self.key, self.node = message, key, node


class DataError(BnkitError, ValueError):
    """A table of data cannot be read, or does not fit the network."""


class EvidenceError(BnkitError, ValueError):
    """A question names a node or a state that the network does not have."""


class UnknownNameError(EvidenceError, KeyError):
    """No node or state has that name. It is a KeyError too, as a mapping's lookup must raise."""

    __str__ = Exception.__str__


class ImpossibleEvidenceError(EvidenceError):
    """The evidence has probability zero. `findings` holds the part of it that conflicts."""

    def __init__(self, message: str, findings: dict[str, object] | None = None) -> None:
        super().__init__(message)
        self.findings = findings or {}


class TooLargeError(BnkitError):
    """The job is past a limit of memory or size. Nothing large has been allocated."""


class ApproximationError(BnkitError):
    """An approximate method has no answer that can be trusted."""


class NotIdentifiableError(BnkitError):
    """The data cannot tell the answer, however much of it there is."""


class BnkitWarning(UserWarning):
    """The result stands, but rests on something that the caller should know."""


def warn(message: str) -> None:
    """A BnkitWarning that points at the caller's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("bnkit."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, BnkitWarning, stacklevel=level)


def listing(names: Iterable[object], most: int = 12) -> str:
    """The names with commas between them, cut short if there are many."""
    names = list(names)
    shown = ", ".join(str(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggestion(found: object, allowed: Iterable[str]) -> str:
    """The end of a message about a wrong name: the nearest name, and what is allowed."""
    allowed = list(allowed)
    if not allowed:
        return "; there are none"
    by_folded = {name.casefold(): name for name in allowed[:2000]}
    nearest = difflib.get_close_matches(str(found).casefold()[:200], by_folded, n=1)
    if nearest:
        return f"; did you mean {by_folded[nearest[0]]!r}? (choose from {listing(allowed)})"
    return f"; choose from {listing(allowed)}"


def require_choice(option: str, found: object, allowed: Iterable[str]) -> None:
    """Refuse a value that the option does not have."""
    allowed = list(allowed)
    if not isinstance(found, str) or found not in allowed:
        raise NetworkError(f"{option} cannot be {found!r}{suggestion(found, allowed)}")


def require_options(given: Iterable[str], allowed: Iterable[str]) -> None:
    """Refuse the first option that the call does not have."""
    allowed = list(allowed)
    for option in given:
        if option not in allowed:
            raise NetworkError(f"{option!r} is not an option{suggestion(option, allowed)}")


def require_count(option: str, found: object, least: int = 0) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(found, bool) or not hasattr(found, "__index__") or found.__index__() < least:
        raise NetworkError(f"{option} must be a whole number, {least} or more, not {found!r}")
