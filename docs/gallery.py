"""Draws every picture in the manual: `make gallery`."""

import importlib.util
from pathlib import Path

import bnkit

IMAGES = Path(__file__).parent / "images"
STANDARD = Path(importlib.util.find_spec("pgmpy").origin).parent / "utils" / "example_models"

titanic, asia = bnkit.example("titanic"), bnkit.example("asia")
alarm, hepar2 = (bnkit.load(STANDARD / f"{name}.bif.gz") for name in ("alarm", "hepar2"))
symptoms = {"xray": "yes", "dysp": "yes"}

titanic.draw(IMAGES / "titanic.png", {"sex": "female", "age": "child"}, target="survived")
titanic.query("class", {"survived": "yes", "age": "child"}).plot(IMAGES / "posterior.png")
asia.draw(IMAGES / "asia.png", view="tables")
asia.do({"bronc": "yes"}).draw(IMAGES / "intervention.png", {"xray": "yes"}, direction="right")
bnkit.plot_sensitivity(
    asia.sensitivity("lung", "yes", symptoms, change=0.05), IMAGES / "tornado.png", top=8
)
waste = bnkit.example("waste")
waste.draw(IMAGES / "waste.png", {"W": "industrial", "C": -0.9, "L": 1.1}, target="Mout")
waste.query("Mout").plot(IMAGES / "density.png")
alarm.draw(IMAGES / "alarm.png", {"BP": "LOW", "HRBP": "HIGH", "SAO2": "LOW"}, target="HYPOVOLEMIA")
hepar2.draw(IMAGES / "hepar2.png", direction="right")
hepar2.draw(IMAGES / "focus.png", {"bilirubin": "a88_20"}, focus="Steatosis")

bnkit.loads("""
nodes:
  Ağrının şiddeti: {table: {hafif: 0.7, şiddetli: 0.2999, dayanılmaz: rest}}
  Температура тела: {table: {нормальная: 0.8, повышенная: 0.2}}
  Whether the patient was referred to a specialist within two weeks of the first visit:
    parents: [Ağrının şiddeti, Температура тела]
    states: [referred by the family doctor without delay, not referred, $0 <b>fee</b>]
    table: {"hafif, нормальная": [0.05, 0.9, 0.05], "_, _": [0.6, 0.3, 0.1]}
  a: {states: 1..10, table: uniform}
  b: {states: 1..10, table: uniform}
  product: {formula: a * b}
""").draw(IMAGES / "labels.png", {"a": [3, 4, 6]})

beliefs = [bnkit.example("coin").fit({"toss": ["heads"]}, prior="laplace")]
for toss in ("heads", "heads", "heads", "tails"):
    beliefs.append(beliefs[-1].update({"toss": toss}))
bnkit.plot_updates(beliefs, "toss", "heads", IMAGES / "coin.png")

people = bnkit.example_path("titanic").parents[1] / "data" / "titanic.csv"
titanic.evaluate(people, "survived", folds=10, prior="bdeu").plot(IMAGES / "evaluation.png")
learnt = bnkit.learn(asia.sample(3000, seed=0), bootstrap=100)
learnt.draw(IMAGES / "learnt.png")
bnkit.learn(asia.sample(1000, seed=0), method="hill_climbing").compare(asia).draw(
    IMAGES / "comparison.png"
)
cases = {
    "Anyone": {},
    "A smoker, short of breath": {"smoke": "yes", "dysp": "yes"},
    "Back from Asia, with a shadow": {"asia": "yes", "xray": "yes"},
}
bnkit.plot_scenarios(asia.scenarios(cases, ["tub", "lung", "bronc"]), IMAGES / "scenarios.png")
