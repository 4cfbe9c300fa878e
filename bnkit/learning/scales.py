"""Each continuous column's mean and sd, from the rows that show it."""

from typing import NamedTuple

import numpy as np

from bnkit.data.cases import Cases
from bnkit.data.streams import Stream
from bnkit.model.moments import Moments, ratio
from bnkit.runtime.arrays import Array


class Scales(NamedTuple):
    means: Array
    sds: Array  # 1 for a column that is empty or constant

    def standardised(self, numbers: Array) -> Array:
        return np.asarray((numbers - self.means[:, None]) / self.sds[:, None])


def scales_of(cases: Stream) -> Scales:
    moments: Moments = cases.total(_moments)
    sds = np.sqrt(ratio(moments.residuals, moments.cases))
    return Scales(moments.means[:, 0], np.where(sds > 0, sds, 1))


def _moments(cases: Cases) -> Moments:
    weights = np.where(np.isnan(cases.numbers), 0, cases.weights)
    totals, anchors = weights.sum(axis=1), np.fmax.reduce(cases.numbers, axis=1, initial=-np.inf)
    anchors = np.where(totals > 0, anchors, 0)
    gaps = np.nan_to_num(cases.numbers - anchors[:, None])
    shifts = ratio((weights * gaps).sum(axis=1), totals)
    roots = np.sqrt((weights * (gaps - shifts[:, None]) ** 2).sum(axis=1))
    return Moments(totals, (anchors + shifts)[:, None], roots[:, None, None])
