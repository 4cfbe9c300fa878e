"""One source, two speeds: kernels run as plain Python until compiling them pays.

Nothing here uses fast-math, so both speeds do the same arithmetic in the same order.
"""

import hashlib
import os
import time
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import fork_safe_lock

Function = TypeVar("Function", bound=Callable[..., Any])

# These hold every kernel, and every helper and constant that is compiled in with one.
KERNEL_FOLDERS = (
    "runtime",
    "engine",
    "inference/approximate",
    "inference/gaussian",
    "learning/search",
)

# Work is counted in terms: a multiplication and an addition, or anything that costs as much.
_SECONDS_PER_TERM = 1e-6
# A job that stays under the patience is interpreted on every run, so none is far over the 0.4 s that
# loading compiled code takes. Only the planner takes long enough to compile to be worth more.
_PATIENCE_WITH_THE_PLANNER = 1.5
_PATIENCE = 0.4
_PATIENCE_WITH_NUMBA_RUNNING = 0.01

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}

_unregistered: list[tuple[Callable[..., Any], dict[str, bool]]] = []
_registering = fork_safe_lock()


def allocating(function: Function) -> Function:
    """Let kernels call a function that makes arrays, or returns any."""
    _unregistered.append((function, {"_nrt": True, "forceinline": False}))
    return function


def in_place(function: Function) -> Function:
    """Let kernels call a function that makes and returns no array, and so needs no reference counts."""
    _unregistered.append((function, {"_nrt": False, "forceinline": False}))
    return function


def inlined(function: Function) -> Function:
    """As `in_place`, for a function that is too small to be worth a call."""
    _unregistered.append((function, {"_nrt": False, "forceinline": True}))
    return function


class _Account:
    seconds = 0.0


_planning = _Account()


class Kernel:
    """A function that Python calls, compiled by numba once it has enough work to do."""

    mode = os.environ.get("BNKIT_COMPILE", "auto")  # or "always", or "never"
    _numba_running = False

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        same_types: bool = False,
        vectorised: bool = False,
        allocates: bool = True,
        plans: bool = False,
    ) -> None:
        """`same_types` promises that every call has them, which saves numba's look at each array.

        Only a `vectorised` kernel has its loops unrolled and put on vector instructions. That takes
        time to compile, and slows a loop of a few turns. One that `allocates` nothing is quicker to
        call. One that `plans` has the planner in it.
        """
        self._function, self._same_types, self._vectorised = function, same_types, vectorised
        self._allocates, self._plans = allocates, plans
        self.compiled: Callable[..., Any] | None = None
        self._interpreted = _planning if plans else _Account()

    @staticmethod
    @contextmanager
    def compiling_at_once() -> Iterator[None]:
        before, Kernel.mode = Kernel.mode, "never" if Kernel.mode == "never" else "always"
        try:
            yield
        finally:
            Kernel.mode = before

    def allowance(self) -> float:
        """How many more terms are quicker to interpret than to compile for."""
        if self.compiled is not None or self.mode != "auto":
            return np.inf
        patience = _PATIENCE_WITH_THE_PLANNER if self._plans else _PATIENCE
        if self._is_on_disk:
            patience = _PATIENCE_WITH_NUMBA_RUNNING if Kernel._numba_running else _PATIENCE
        return (patience - self._interpreted.seconds) / _SECONDS_PER_TERM

    def can_wait(self, terms: float) -> bool:
        """Whether a call of so many terms is no reason to compile it yet."""
        return self.compiled is None and self.mode == "auto" and terms < self.allowance()

    def sized(self, terms: float) -> Callable[..., Any]:
        """The function, at the speed that suits a call of about so many terms."""
        if self.mode == "never":
            return self._interpret
        if self.compiled is None:
            if self.mode != "always" and terms < self.allowance():
                return self._interpret
            self.compiled = self._compile()
        return self.compiled

    def _interpret(self, *arguments: Any) -> Any:
        started = time.perf_counter()
        with np.errstate(all="ignore"):
            result = self._function(*arguments)
        self._interpreted.seconds += time.perf_counter() - started
        return result

    @property
    def _cache_name(self) -> str:
        # numba checks only a kernel's own file, so the name stands for its helpers' files too.
        return f"{self._function.__name__}_{_source_digest()}"

    @cached_property
    def _is_on_disk(self) -> bool:
        beside_source = Path(self._function.__code__.co_filename).parent / "__pycache__"
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        pattern = f"*.{self._cache_name}-*.nbi"
        return any(Path(chosen).glob(f"*/{pattern}") if chosen else beside_source.glob(pattern))

    def _compile(self) -> Callable[..., Any]:
        import numba
        from numba.extending import register_jitable

        from bnkit.runtime.linking import HelperCompiler, ScalarCompiler, VectorCompiler

        if numba.config.DISABLE_JIT:
            return self._interpret
        if not self._is_on_disk:
            report_progress("Compiling kernels, which is needed only once", 0)
        with _registering:
            while _unregistered:
                helper, options = _unregistered.pop()
                register_jitable(pipeline_class=HelperCompiler, **_OPTIONS, **options)(helper)
        Kernel._numba_running, self._interpreted.seconds = True, 0.0
        twin = types.FunctionType(self._function.__code__, self._function.__globals__)
        twin.__qualname__ = self._cache_name
        compiler = VectorCompiler if self._vectorised else ScalarCompiler
        jit = partial(
            numba.njit, twin, nogil=True, _nrt=self._allocates, pipeline_class=compiler, **_OPTIONS
        )
        try:
            dispatcher = jit(cache=True)
        except RuntimeError:  # no folder is writable, so nothing can be kept
            dispatcher = jit()

        def first_call(*arguments: Any) -> Any:
            self.compiled = compiled = dispatcher.compile(tuple(map(numba.typeof, arguments)))
            return compiled(*arguments)

        return first_call if self._same_types else dispatcher


@cache
def _source_digest() -> str:
    package = Path(__file__).parents[1]
    paths = (path for folder in KERNEL_FOLDERS for path in sorted((package / folder).rglob("*.py")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]
