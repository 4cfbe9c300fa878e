"""The labels and the weights that scikit-learn passes, as columns."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from bnkit.errors import DataError
from bnkit.runtime.arrays import Array

WEIGHTS = "sample weight"


def distinct_labels(labels: pd.Series) -> tuple[Array, Array]:
    """Each row's code, and the sorted labels, of the type that they came in."""
    codes, distinct = pd.factorize(labels)
    if (codes < 0).any():
        raise DataError(
            f"y contains NaN, first in row {labels.index[codes.argmin()]}; drop the rows with no class"
        )
    found = np.asarray(distinct)
    found = pd.Series(found).infer_objects().to_numpy() if found.dtype == object else found
    assert_all_finite(found, input_name="y")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # every label is distinct here, which it would remark on
        check_classification_targets(found)
    found, order = np.unique(found, return_inverse=True)
    return order[codes], found


def with_weights(frame: pd.DataFrame, sample_weight: Any) -> pd.DataFrame:
    weights = np.asarray(sample_weight, float)
    if weights.shape not in ((), (len(frame),)):
        raise DataError(f"sample_weight has the shape {weights.shape}, but X has {len(frame)} rows")
    if not weights.any():
        raise DataError("every sample weight is zero")
    frame[WEIGHTS] = weights
    return frame


def joined(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """Two batches as one, in which a row that came without a weight counts once."""
    batches = [earlier, later]
    if any(WEIGHTS in batch.columns for batch in batches):
        batches = [b if WEIGHTS in b.columns else b.assign(**{WEIGHTS: 1.0}) for b in batches]
    return pd.concat(batches)
