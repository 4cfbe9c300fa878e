"""The options for reading data, and those for learning, which a network keeps to go on the same way."""

import codecs
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypedDict

from bnkit.errors import NetworkError, require_choice, require_count


class ReadingOptions(TypedDict, total=False):
    encoding: str
    decimal: str | None
    sheet: str | None


class LearningOptions(ReadingOptions, total=False):
    prior: Literal["bdeu", "laplace", "none"] | None
    strength: float
    weights: str | None
    missing: Literal["em", "skip"]
    max_iterations: int
    tolerance: float
    restarts: int
    seed: int
    bins: int | Literal["mdl", "normal", "none"] | None


@dataclass(frozen=True)
class Reading:
    """How a file must be read, which says nothing of the next one."""

    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            require_choice("decimal", self.decimal, (".", ","))
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except (LookupError, TypeError, ValueError):
            raise NetworkError(
                f"{self.encoding!r} is not an encoding; try utf-8, utf-16 or cp1252"
            ) from None

    def changed(self, options: Mapping[str, Any]) -> "Reading":
        """With those of the options that are about reading."""
        return replace(self, **{name: options[name] for name in options.keys() & READING_OPTIONS})


@dataclass(frozen=True)
class Learning:
    prior: str = "bdeu"
    strength: float = 1.0
    weights: str | None = None
    missing: str = "em"
    max_iterations: int = 1000
    tolerance: float = 1e-9
    restarts: int = 5
    seed: int = 0
    bins: int | str | None = None  # for columns that declare neither states nor bins

    def __post_init__(self) -> None:
        require_choice("prior", self.prior, ("bdeu", "laplace", "none"))
        require_choice("missing", self.missing, ("em", "skip"))
        require_positive("strength", self.strength)
        require_positive("tolerance", self.tolerance)
        require_count("max_iterations", self.max_iterations, least=1)
        require_count("restarts", self.restarts, least=1)
        require_count("seed", self.seed)
        if self.bins not in (None, "mdl", "normal", "none"):
            require_count("bins, unless it is 'mdl', 'normal' or 'none',", self.bins, least=2)
        if not isinstance(self.weights, str | None):
            raise NetworkError("weights must be the name of the column that holds them")

    def changed(self, options: Mapping[str, Any]) -> "Learning":
        """With those of the options that are about learning."""
        own = {name: options[name] for name in options.keys() & LEARNING_OPTIONS}
        if own.get("prior", "") is None:
            own["prior"] = "none"
        if isinstance(own.get("bins"), str) and own["bins"].isdecimal():
            own["bins"] = int(own["bins"])
        return replace(self, **own)


LEARNING_OPTIONS = tuple(field.name for field in fields(Learning))
READING_OPTIONS = tuple(field.name for field in fields(Reading))
OPTION_NAMES = (*LEARNING_OPTIONS, *READING_OPTIONS)  # of `fit`, and of `learn:` in a file


def require_level(level: object) -> None:
    if not isinstance(level, numbers.Real) or not 0 < float(level) < 1:
        raise NetworkError(
            f"the level of an interval is between 0 and 1, such as 0.95; got {level}"
        )


def require_positive(option: str, found: object) -> None:
    if not isinstance(found, numbers.Real) or not 0 < float(found) < math.inf:
        raise NetworkError(f"{option} must be a number above 0, not {found!r}")
