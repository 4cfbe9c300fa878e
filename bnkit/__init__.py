"""Bayesian networks: declare in YAML, learn from data, query exactly, draw."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bnkit.errors import (
    ApproximationError,
    BnkitError,
    BnkitWarning,
    DataError,
    EvidenceError,
    ImpossibleEvidenceError,
    NetworkError,
    NotIdentifiableError,
    TooLargeError,
)
from bnkit.model.observations import Between, Likelihood
from bnkit.network.loading import (
    example,
    example_path,
    examples,
    from_dict,
    from_pgmpy,
    learn,
    load,
    loads,
)
from bnkit.network.network import Network
from bnkit.network.warm_up import warm_up
from bnkit.results.continuous import ContinuousPosterior
from bnkit.results.posterior import Posterior
from bnkit.runtime.memory import memory_limit, set_memory_limit
from bnkit.runtime.progress import watch_progress
from bnkit.runtime.time_limit import set_time_limit, time_limit
from bnkit.runtime.version import VERSION

if TYPE_CHECKING:
    from bnkit.classifiers import TAN, MAPClassifier, NaiveBayes, NetworkClassifier
    from bnkit.network.pictures import plot_scenarios, plot_sensitivity, plot_updates

__version__ = VERSION

__all__ = [
    "TAN",
    "ApproximationError",
    "Between",
    "BnkitError",
    "BnkitWarning",
    "ContinuousPosterior",
    "DataError",
    "EvidenceError",
    "ImpossibleEvidenceError",
    "Likelihood",
    "MAPClassifier",
    "NaiveBayes",
    "Network",
    "NetworkClassifier",
    "NetworkError",
    "NotIdentifiableError",
    "Posterior",
    "TooLargeError",
    "example",
    "example_path",
    "examples",
    "from_dict",
    "from_pgmpy",
    "learn",
    "load",
    "loads",
    "memory_limit",
    "plot_scenarios",
    "plot_sensitivity",
    "plot_updates",
    "set_memory_limit",
    "set_time_limit",
    "time_limit",
    "warm_up",
    "watch_progress",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    """scikit-learn and matplotlib take a second to import, so their users wait until asked for."""
    if name not in __all__:
        raise AttributeError(f"module 'bnkit' has no attribute {name!r}")
    module = "bnkit.network.pictures" if name.startswith("plot_") else "bnkit.classifiers"
    return getattr(import_module(module), name)
