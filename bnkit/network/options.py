"""The keyword options of `Network`'s methods, for editors and type checkers."""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict

from bnkit.model.options import LearningOptions, ReadingOptions


class MethodOptions(TypedDict, total=False):
    samples: int
    seed: int | None
    chains: int
    block_size: int | None
    max_sweeps: int
    tolerance: float
    damping: float


class RowOptions(ReadingOptions, total=False):
    unknown: Literal["error", "missing"]
    impossible: Literal["error", "skip"]


class ScoringOptions(RowOptions, total=False):
    class_prior: Any


class SearchOptions(LearningOptions, total=False):
    method: Literal["order", "hill_climbing", "chow_liu"]
    score: Literal["bic", "bdeu", "aic"]
    required: Iterable[Any]
    forbidden: Iterable[Any]
    tiers: Iterable[Any]
    max_parents: int | None
    arc_cost: float | None
