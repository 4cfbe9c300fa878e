"""The name that signatures use for a numpy array, whose shape the docstrings give; and a cast."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Compiled, a signed and an unsigned integer would add up to a float.
signed: Callable[[Any], Any] = np.int64
