"""The estimator of each kind of rule that data can teach."""

from bnkit.learning.estimators.tables import TableEstimator
from bnkit.model.rules import Rule, Table

ESTIMATORS: dict[type[Rule], type[TableEstimator]] = {Table: TableEstimator}
