"""Removing a scenario. Adding one takes the YAML reader, which checks it."""

from dataclasses import replace

from bnkit.model.evidence import scenario_name
from bnkit.model.model import Model


def without_scenario(model: Model, name: str) -> Model:
    gone = scenario_name(model, name)
    kept = {title: evidence for title, evidence in model.scenarios.items() if title != gone}
    return replace(model, scenarios=kept)
