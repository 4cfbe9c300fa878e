"""The application, and the arguments that several commands share."""

import csv
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from bnkit.errors import EvidenceError, NetworkError, suggestion
from bnkit.model.evidence import Likelihood
from bnkit.model.labels import split_setting
from bnkit.model.numerals import exact_number, has_doubtful_comma
from bnkit.model.variable import UNKNOWN
from bnkit.network import loading
from bnkit.network.network import Network
from bnkit.runtime.memory import set_memory_limit
from bnkit.runtime.version import VERSION

app = App(
    name="bnkit",
    help="Bayesian networks: declare in YAML, learn from data, query exactly, draw.",
    version=VERSION,
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative=()),
)

Net = Annotated[str, Parameter(help="A network file, or the name of a bundled example.")]
Data = Annotated[
    str, Parameter(help="A CSV, TSV, Parquet, Feather or Excel file, or a quoted glob.")
]
Findings = Annotated[
    str,
    Parameter(
        help="NAME=STATE, NAME=A,B for one of some states, or NAME=A:0.8,B:0.1 for a likelihood."
    ),
]
Output = Annotated[Path, Parameter(name=["--output", "-o"], help="The file to write.")]
Json = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]
Do = Annotated[
    list[str] | None,
    Parameter(help="NAME=STATE: force a node, whatever its causes. May be repeated."),
]
MemoryLimit = Annotated[
    str | None, Parameter(help="The most working memory, such as 8GB. [default: 4GB]")
]


class Options:
    """A group of flags. Those that are given are passed on under their own names."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}  # type: ignore[call-overload]


@Parameter(name="*")
@dataclass
class Method(Options):
    method: Annotated[
        str | None, Parameter(help="exact (the default), weighting, gibbs, variational or loopy.")
    ] = None
    samples: Annotated[int | None, Parameter(help="How many, for weighting and gibbs.")] = None
    seed: Annotated[int | None, Parameter(help="For the approximate methods.")] = None


@Parameter(name="*")
@dataclass
class Reading(Options):
    encoding: Annotated[str | None, Parameter(help="The data's encoding. [default: utf-8]")] = None
    decimal: Annotated[
        str | None, Parameter(help="The decimal mark, if the data leaves it in doubt.")
    ] = None
    sheet: Annotated[str | None, Parameter(help="The workbook's sheet.")] = None


@Parameter(name="*")
@dataclass
class Learning(Reading):
    prior: Annotated[str | None, Parameter(help="bdeu (the default), laplace or none.")] = None
    strength: Annotated[
        float | None, Parameter(help="The prior's weight, in cases. [default: 1]")
    ] = None
    weights: Annotated[str | None, Parameter(help="The column that holds each row's weight.")] = (
        None
    )
    missing: Annotated[str | None, Parameter(help="em (the default), or skip incomplete rows.")] = (
        None
    )
    bins: Annotated[
        str | None,
        Parameter(help="For undeclared measurements: a number of quantiles, mdl or none."),
    ] = None
    max_iterations: Annotated[int | None, Parameter(help="Of EM. [default: 1000]")] = None
    seed: Annotated[
        int | None, Parameter(help="For random starts, searches and folds. [default: 0]")
    ] = None


@Parameter(name="*")
@dataclass
class Deciding(Options):
    cost: Annotated[
        list[str] | None,
        Parameter(help="TRUE,DECIDED=COST. May be repeated; other mistakes cost 1."),
    ] = None
    class_prior: Annotated[
        str | None, Parameter(help="uniform, to treat the classes as equally common.")
    ] = None
    unknown: Annotated[
        str | None, Parameter(help="missing, to take values that are no state as not observed.")
    ] = None

    def given(self) -> dict[str, Any]:
        options, costs = super().given(), {}
        for text in options.pop("cost", ()):
            states, _, cost = text.rpartition("=")
            if len(pair := fields_of(states)) != 2:
                raise EvidenceError(
                    f"write a cost as TRUE,DECIDED=COST, such as yes,no=5; got {text!r}"
                )
            costs[tuple(pair)] = cost
        return options | ({"costs": costs} if costs else {})


def fields_of(text: str) -> list[str]:
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])


def open_network(
    name: str, memory_limit: str | None = None, do: list[str] | None = None, **options: Any
) -> Network:
    if memory_limit is not None:
        set_memory_limit(memory_limit)
    if not Path(name).is_file() and not Path(name).suffix:
        if name not in loading.examples():
            raise NetworkError(
                f"{name!r} is neither a file nor an example{suggestion(name, loading.examples())}"
            )
        name = str(loading.example_path(name))
    network = loading.load(name, **options)
    return network.do(read_findings(network, do)) if do else network


def read_findings(network: Network, texts: Any) -> dict[str, Any]:
    model = network._model
    evidence: dict[str, Any] = {}
    for text in texts:
        setting = split_setting(text, network)
        if setting is None:
            raise EvidenceError(
                f"write a finding as NAME=STATE, with no spaces round the =; got {text!r}"
            )
        variable, value = model[setting[0]].variable, setting[1]
        if variable.name in evidence:
            raise EvidenceError(
                f"{variable.name} is given twice; for one of some states, write NAME=A,B"
            )
        evidence[variable.name], parts = value, fields_of(value)
        if not value.strip():
            raise EvidenceError(
                f"{text!r} gives no state; leave {variable.name} out if it is not observed"
            )
        if variable.bins and "," in value and exact_number(value) is not None:
            raise EvidenceError(
                f"{text!r} could be one number or two; write a decimal point, or name the bins"
            )
        if variable.match(value) == UNKNOWN and any(
            part.partition("=")[0] in network for part in parts[1:] if "=" in part
        ):
            raise EvidenceError(f"put spaces between findings, not commas: {text!r}")
        if variable.match(value) == UNKNOWN and len(parts) > 1 and not has_doubtful_comma(value):
            is_weighted = all(":" in part and variable.match(part) == UNKNOWN for part in parts)
            evidence[variable.name] = (
                Likelihood(dict(p.rsplit(":", 1) for p in parts)) if is_weighted else parts
            )
    return evidence
