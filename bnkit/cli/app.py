"""The application, and the arguments that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from bnkit.cli.evidence import fields_of, read_settings
from bnkit.errors import EvidenceError, NetworkError, suggestion
from bnkit.network import loading
from bnkit.network.network import Network
from bnkit.runtime.memory import set_memory_limit
from bnkit.runtime.time_limit import set_time_limit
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
Finding = Annotated[
    str,
    Parameter(
        help="NAME=STATE or NAME=NUMBER; NAME=A,B for either; 'NAME>=13' for a range; "
        "NAME=A:0.8,B:0.1 for a likelihood."
    ),
]
Scenario = Annotated[str | None, Parameter(help="Start from the findings of this scenario.")]
Output = Annotated[Path, Parameter(name=["--output", "-o"], help="The file to write.")]
Level = Annotated[float, Parameter(help="Of a continuous target's intervals.")]
Json = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]
Do = Annotated[
    list[str] | None,
    Parameter(
        help="NAME=STATE or NAME=A:0.25,B:0.75: force a node, whatever its causes. May be repeated."
    ),
]


@Parameter(name="*")
@dataclass
class Limits:
    memory_limit: Annotated[
        str | None, Parameter(help="The most working memory, such as 8GB. [default: 4GB]")
    ] = None
    time_limit: Annotated[
        str | None,
        Parameter(
            help="Refuse a question that would take longer, such as 2h or inf. [default: 10min]"
        ),
    ] = None

    def apply(self) -> None:
        if self.memory_limit is not None:
            set_memory_limit(self.memory_limit)
        if self.time_limit is not None:
            set_time_limit(self.time_limit)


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
        Parameter(help="For undeclared measurements: a number of quantiles, mdl, normal or none."),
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


def open_network(
    name: str, limits: Limits | None = None, do: list[str] | None = None, **options: Any
) -> Network:
    (limits or Limits()).apply()
    if not Path(name).is_file() and not Path(name).suffix:
        if name not in loading.examples():
            raise NetworkError(
                f"{name!r} is neither a file nor an example{suggestion(name, loading.examples())}"
            )
        name = str(loading.example_path(name))
    network = loading.load(name, **options)
    return network.do(read_settings(network, do)) if do else network
