"""The options for learning, which a network keeps so that it can go on learning the same way."""

import codecs
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from bnkit.errors import NetworkError, require_choice, require_count, require_options


@dataclass(frozen=True)
class LearnOptions:
    """The `learn` section of a file, and the keyword arguments of `fit`."""

    prior: str = "bdeu"
    strength: float = 1.0
    weights: str | None = None
    missing: str = "em"
    max_iterations: int = 1000
    tolerance: float = 1e-9
    restarts: int = 5
    seed: int = 0
    bins: int | str | None = None  # for columns that declare neither states nor bins
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        require_choice("prior", self.prior, ("bdeu", "laplace", "none"))
        require_choice("missing", self.missing, ("em", "skip"))
        require_positive("strength", self.strength)
        require_positive("tolerance", self.tolerance)
        require_count("max_iterations", self.max_iterations, least=1)
        require_count("restarts", self.restarts, least=1)
        require_count("seed", self.seed)
        if self.bins not in (None, "mdl", "none"):
            require_count("bins, unless it is 'mdl' or 'none',", self.bins, least=2)
        if self.decimal is not None:
            require_choice("decimal", self.decimal, (".", ","))
        if not isinstance(self.weights, str | None):
            raise NetworkError("weights must be the name of the column that holds them")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except (LookupError, TypeError, ValueError):
            raise NetworkError(
                f"{self.encoding!r} is not an encoding; try utf-8, utf-16 or cp1252"
            ) from None

    def changed(self, also: Sequence[str] = (), /, **options: Any) -> "LearnOptions":
        """`also` names the caller's other options, for the message about an unknown one."""
        require_options(options, [*also, *OPTION_NAMES])
        if options.get("prior", "") is None:
            options["prior"] = "none"
        if isinstance(options.get("bins"), str) and options["bins"].isdecimal():
            options["bins"] = int(options["bins"])
        return replace(self, **options)

    def for_other_files(self) -> "LearnOptions":
        """How one file had to be read says nothing of the next."""
        return replace(self, encoding="utf-8", decimal=None, sheet=None)


OPTION_NAMES = tuple(field.name for field in fields(LearnOptions))
READING_OPTIONS = ("encoding", "decimal", "sheet")


def require_positive(option: str, found: object) -> None:
    if not isinstance(found, numbers.Real) or not 0 < float(found) < math.inf:
        raise NetworkError(f"{option} must be a number above 0, not {found!r}")
