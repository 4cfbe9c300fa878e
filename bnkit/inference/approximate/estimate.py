"""What an approximate method returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bnkit.model.display import text_of_log
from bnkit.runtime.arrays import Array

if TYPE_CHECKING:
    from bnkit.inference.gaussian.mixture import Mixture


@dataclass(frozen=True)
class Estimate:
    """A posterior, flat, for each group of targets that was asked about."""

    method: str
    posteriors: list[Array]
    errors: list[Array] | None  # standard errors, where the method samples
    diagnostics: dict[str, Any]
    # By continuous node: a component for each draw, and the standard error of its mean.
    mixtures: dict[int, tuple["Mixture", float]] = field(default_factory=dict)

    def describe(self) -> str:
        facts = self.diagnostics
        if self.method == "weighting":
            detail = (
                f"likelihood weighting, {facts['samples']:,} samples worth "
                f"{facts['effective_sample_size']:,.0f}; P(evidence) is about "
                f"{text_of_log(facts['log_evidence'])}"
            )
        elif self.method == "gibbs":
            detail = (
                f"Gibbs sampling, {facts['samples']:,} samples in {facts['chains']} chains; "
                f"R-hat {facts['r_hat']:.3f}"
            )
        else:
            outcome = "converged" if facts["converged"] else "DID NOT CONVERGE"
            name = (
                "loopy belief propagation" if self.method == "loopy" else "variational mean field"
            )
            detail = f"{name}, {outcome} after {facts['sweeps']} sweeps"
            if "lower_bound" in facts:
                detail += f"; log P(evidence) is at least {facts['lower_bound']:.6g}"
        return f"Approximate: {detail}"
