"""The joint distribution as a product of one table for each node."""

import math
from dataclasses import dataclass
from decimal import Decimal

from bnkit.model.model import Model

_LATEX_ESCAPES = {"\\": r"\backslash", "^": r"\hat{}", "~": r"\sim", "<": r"\lt", ">": r"\gt"} | {
    character: "\\" + character for character in "{}$&#%_"
}


@dataclass(frozen=True)
class ChainRule:
    """The factorisation, and the free parameters that it needs beside those of the full joint.

    The counts are None while some node's states are still to come from data.
    """

    families: tuple[tuple[str, tuple[str, ...]], ...]
    parameters: int | None
    joint_parameters: int | None

    def __str__(self) -> str:
        joint = ", ".join(name for name, _ in self.families)
        return f"P({joint}) = {' '.join(factor_text(*family) for family in self.families)}"

    def __repr__(self) -> str:
        return f"{self}\n{self.summary}".rstrip()

    @property
    def summary(self) -> str:
        if self.parameters is None or self.joint_parameters is None:
            return ""
        full = self.joint_parameters
        shown = f"{full:,}" if full < 10**15 else f"{Decimal(full):.2e}"
        return f"Free parameters: {self.parameters:,}, against {shown} for the full joint"

    def to_latex(self) -> str:
        def names(*texts: str) -> str:
            return ", ".join(map(_latex_text, texts))

        factors = (
            rf"P({names(name)} \mid {names(*parents)})" if parents else f"P({names(name)})"
            for name, parents in self.families
        )
        return f"P({names(*(name for name, _ in self.families))}) = " + r" \, ".join(factors)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.to_latex()} \qquad \text{{{self.summary}}}$"


def chain_rule(model: Model) -> ChainRule:
    families = tuple((model.nodes[p].name, model.nodes[p].parents) for p in model.order)
    if not families or not all(node.variable.size for node in model.nodes):
        return ChainRule(families, None, None)
    # Each combination of the discrete nodes has a probability, the others' means and a covariance.
    count = len(model.continuous)
    joint = math.prod(n.variable.size for n in model.nodes) * (1 + count * (count + 3) // 2) - 1
    return ChainRule(families, sum(map(model.free_parameters, model.nodes)), joint)


def factor_text(name: str, parents: tuple[str, ...]) -> str:
    return f"P({name} | {', '.join(parents)})" if parents else f"P({name})"


def entry_text(name: str, state: object, given: str) -> str:
    return f"P({name}={state} | {given})" if given else f"P({name}={state})"


def _latex_text(text: str) -> str:
    # Escapes go outside \text, where LaTeX, MathJax and KaTeX all read them alike.
    parts = (f"}}{{{_LATEX_ESCAPES[c]}}}\\text{{" if c in _LATEX_ESCAPES else c for c in text)
    return rf"\text{{{''.join(parts)}}}".replace(r"\text{}", "")
