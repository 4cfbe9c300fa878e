"""The arcs of the classifiers: all of the chain rule (MAP), none between features, or a tree."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bnkit.model.family import Family

STRUCTURES = ("naive_bayes", "map", "tan")

_MAP_ADVICE = (
    "MAP keeps a row for every combination of the features, so use fewer of them, or naive Bayes "
    "or TAN, whose tables stay small"
)


class Structure(NamedTuple):
    """A classifier's arcs follow from its kind and its target."""

    kind: str
    target: str


def require_learnable_size(structure: Structure | None, family: Family) -> None:
    """Refuse a table that is too large to learn, with the advice that suits the structure."""
    if structure and structure.kind == "map":
        family.require_room(_MAP_ADVICE)
    else:
        family.require_room()


def structure_parents(structure: Structure, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each node's parents. TAN starts as naive Bayes, and gains its tree from the data."""
    features = [name for name in names if name != structure.target]
    parents: dict[str, tuple[str, ...]] = {structure.target: ()}
    for count, name in enumerate(features):
        parents[name] = (structure.target, *(features[:count] if structure.kind == "map" else ()))
    return parents


def suits_structure(structure: Structure, parents: Sequence[str], implied: Sequence[str]) -> bool:
    """Whether a node's parents are those that are `implied` or, in TAN, those and one more."""
    is_branch = structure.kind == "tan" and len(parents) == 2 and structure.target in parents
    return set(parents) == set(implied) or (is_branch and bool(implied))


def follows_structure(structure: Structure, parents: Mapping[str, Sequence[str]]) -> bool:
    implied = structure_parents(structure, list(parents))
    return structure.target in parents and all(
        suits_structure(structure, own, implied[name]) for name, own in parents.items()
    )
