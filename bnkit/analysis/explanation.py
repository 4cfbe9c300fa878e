"""Why a posterior is what it is: Bayes' rule as a table, and the weight of each finding."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnkit.analysis.costs import decide
from bnkit.analysis.steps import Derivation, derivation
from bnkit.inference.conflicts import impossible
from bnkit.inference.engine import Engine
from bnkit.inference.joint import log_probability, solve
from bnkit.inference.plan import JOINT
from bnkit.inference.posterior import TINY, posterior
from bnkit.model.display import html_table, probability_text, text_of_log, text_table
from bnkit.model.evidence import Findings, describe_finding, question
from bnkit.runtime.arrays import Array

_MOST_FINDINGS_SHOWN = 25


@dataclass(frozen=True, repr=False)
class Explanation:
    """`findings` is about `state`: the most probable one, unless another was asked for."""

    question: str
    state: str
    bayes_table: pd.DataFrame
    log_marginal_likelihood: float
    findings: pd.DataFrame
    steps: Derivation

    @property
    def marginal_likelihood(self) -> float:
        return math.exp(self.log_marginal_likelihood)

    def _sections(self) -> list[tuple[str, list[list[str]]]]:
        table = [[str(self.bayes_table.index.name), "prior", "likelihood", "joint", "posterior"]]
        for state, row in self.bayes_table.iterrows():
            likelihood = text_of_log(row["log_likelihood"]) if row["prior"] else "-"
            cells = [probability_text(row["prior"]), likelihood, text_of_log(row["log_joint"])]
            table.append([str(state), *cells, probability_text(row["posterior"])])
        table.append(["P(evidence)", "", "", text_of_log(self.log_marginal_likelihood), ""])
        weights = [["finding", "direction", "without it", "with it", "change"]]
        for _, row in self.findings.head(_MOST_FINDINGS_SHOWN).iterrows():
            chances = map(probability_text, row[["without", "with"]])
            weights.append([row["finding"], row["direction"], *chances, f"{row['change']:+.4f}"])
        most = f" (the {_MOST_FINDINGS_SHOWN} strongest)" * (
            len(self.findings) > _MOST_FINDINGS_SHOWN
        )
        title = f"How each finding moves {self.bayes_table.index.name}={self.state}{most}"
        return [(self.question, table), (title, weights)][: 1 + bool(len(self.findings))]

    def __repr__(self) -> str:
        tables = (f"{title}\n{text_table(rows)}" for title, rows in self._sections())
        return "\n\n".join([*tables, repr(self.steps)])

    def _repr_html_(self) -> str:
        return (
            "".join(html_table(*section) for section in self._sections()) + self.steps._repr_html_()
        )

    def to_dict(self) -> dict[str, Any]:
        steps = vars(self.steps) | {"eliminations": [s._asdict() for s in self.steps.eliminations]}
        return {
            "state": self.state,
            "bayes_table": self.bayes_table.to_dict("index"),
            "marginal_likelihood": self.marginal_likelihood,
            "log_marginal_likelihood": self.log_marginal_likelihood,
            "findings": self.findings.to_dict("index"),
            "steps": steps,
        }


def explain(engine: Engine, findings: Findings, target: int, state: int | None) -> Explanation:
    model, node = engine.model, engine.model.nodes[target]
    prior = posterior(engine, Findings({}, {}), [target])
    log_joint = _log_joint(engine, findings, target)
    log_total = float(np.logaddexp.reduce(log_joint))
    log_likelihood = log_joint - np.log(np.where(prior > 0, prior, 1))
    belief = np.exp(log_joint - log_total)
    columns = {"prior": prior, "likelihood": np.exp(log_likelihood), "joint": np.exp(log_joint)}
    columns |= {"posterior": belief, "log_likelihood": log_likelihood, "log_joint": log_joint}
    table = pd.DataFrame(columns, pd.Index(node.states, name=node.name))
    state = int(decide(belief[None], None)[0]) if state is None else state
    weights = _weigh_findings(engine, findings, target, state)
    steps = derivation(engine, findings, target)
    return Explanation(
        question(model, [target], findings), node.states[state], table, log_total, weights, steps
    )


def _log_joint(engine: Engine, findings: Findings, target: int) -> Array:
    """log P(state, evidence) for each state of the target, however far apart they are."""
    softened = engine.soften(findings, [target])
    belief, log_total = solve(engine, softened, np.array([target]), JOINT)
    if log_total == -math.inf:
        raise impossible(engine, findings)
    weights = softened.soft.get(target, np.ones(len(belief)))
    log_joint = np.log(np.maximum(belief, TINY)) + log_total
    for state in np.flatnonzero(belief < TINY):
        alone = Findings(
            softened.hard, softened.soft | {target: weights * (np.arange(len(belief)) == state)}
        )
        log_joint[state] = log_probability(engine, alone) if weights[state] else -math.inf
    return np.asarray(log_joint)


def _weigh_findings(engine: Engine, findings: Findings, target: int, state: int) -> pd.DataFrame:
    """Each finding is taken away in turn, while the others stay."""

    def chance_and_log_odds(evidence: Findings) -> tuple[float, float]:
        log_joint = _log_joint(engine, evidence, target)
        against = np.logaddexp.reduce(np.delete(log_joint, state), initial=-np.inf)
        return math.exp(log_joint[state] - np.logaddexp.reduce(log_joint)), float(
            log_joint[state] - against
        )

    (chance, log_odds), rows = chance_and_log_odds(findings), {}
    for name, value in findings.labelled(engine.model).items():
        without, other_odds = chance_and_log_odds(findings.without(engine.model.positions[name]))
        bits = (
            0.0
            if math.isclose(log_odds, other_odds, abs_tol=1e-10)
            else (log_odds - other_odds) / math.log(2)
        )
        direction = "for" if bits > 0 else "against" if bits < 0 else "neutral"
        change = chance - without if bits else 0.0
        rows[name] = describe_finding(name, value), direction, without, chance, change, bits
    columns = ["finding", "direction", "without", "with", "change", "bits"]
    ranked = sorted(rows, key=lambda name: (-round(abs(rows[name][4]), 9), -abs(rows[name][5])))
    return pd.DataFrame([rows[name] for name in ranked], pd.Index(ranked, name="node"), columns)
