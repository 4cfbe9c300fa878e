"""scikit-learn estimators. They only choose arcs; learning and inference are the network's."""

from bnkit.classifiers.declared import NetworkClassifier
from bnkit.classifiers.structured import TAN, MAPClassifier, NaiveBayes

__all__ = ["TAN", "MAPClassifier", "NaiveBayes", "NetworkClassifier"]
