"""The ways to get a network."""

import glob
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from bnkit.errors import NetworkError, require_options, suggestion
from bnkit.formats.declaration import Declaration
from bnkit.formats.files import NO_ORIGIN, Origin, read_network
from bnkit.formats.native import reader
from bnkit.inference.solvers import solver_for
from bnkit.model.evidence import Findings
from bnkit.model.labels import label_of
from bnkit.model.model import Model
from bnkit.model.options import OPTION_NAMES
from bnkit.network.network import Network, model_of, origin_of
from bnkit.network.options import SearchOptions
from bnkit.runtime.atomic import FilePath

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the examples inside the package, and a checkout beside it.
_EXAMPLES = (
    _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
) / "networks"


def load(path: FilePath, *, fit: bool = True, encoding: str = "utf-8") -> Network:
    """Open a network file in the format that its suffix names.

    If it names `data`, its tables are learnt from that, unless `fit` is false.
    """
    if path in examples():
        raise NetworkError(
            f"{path!r} is a bundled example, not a file; use bnkit.example({path!r})"
        )
    declaration, file = read_network(path, encoding), Path(path).expanduser()
    return _finished(declaration, fit, file.parent, file.resolve())


def loads(text: str, *, fit: bool = True) -> Network:
    """A network from YAML text. A `data` path is relative to the working folder."""
    return _finished(reader.read(text, "<text>"), fit, Path())


def from_dict(schema: Mapping[str, Any], *, fit: bool = True) -> Network:
    """A network from Python values that have the shape of the YAML."""
    return _finished(reader.read_python(schema), fit, Path())


def _finished(
    declaration: Declaration, fit: bool, folder: Path, file: Path | None = None
) -> Network:
    _require_unreachable(declaration)
    remote = [name for name in declaration.data if "://" in name or name.startswith(("//", "\\\\"))]
    if fit and remote:
        raise NetworkError(f"data must be a local path, not {remote[0]}; download it first")
    patterns: list[Path] = []
    files: list[Path] = []
    for written in declaration.data if not remote else ():
        path = Path(written).expanduser()
        is_pattern = not (folder / path).exists()
        patterns.append((Path(glob.escape(str(folder))) if is_pattern else folder) / path)
        found = glob.glob(str(patterns[-1]), recursive=True) if is_pattern else [str(folder / path)]
        files += map(Path, found)
    network = Network(declaration.model, origin=Origin(file).with_data(files))
    return network.fit(patterns) if fit and patterns else network


def _require_unreachable(declaration: Declaration) -> None:
    """Other tools may leave a row without numbers, if its parents' states cannot occur together."""
    model = declaration.model
    if not declaration.blank_rows:
        return
    from bnkit.learning.estimators import placeholder

    uniform = (n for n in model.nodes if not n.rule.is_ready)
    solver = solver_for(
        model.with_nodes(
            replace(node, rule=placeholder(node.rule, model.family(node))) for node in uniform
        )
    )
    for name, rows, place in declaration.blank_rows:
        parents = model.members(model.positions[name])[:-1]
        chances = solver.posterior(Findings({}, {}), parents)[rows] if parents else np.ones(1)
        if chances.any():
            row = model.family(model[name]).describe_row(rows[chances.argmax()])
            raise NetworkError(
                f"{place}: {name}: the probabilities sum to 0, not 1"
                + (f" for {row}, which can occur" if row else "")
            )


def examples() -> list[str]:
    """The names of the bundled networks."""
    return sorted(path.stem for path in _EXAMPLES.glob("*.yaml"))


def example_path(name: str) -> Path:
    """A bundled network's file. Its rows, if it has any, are in ../data beside it."""
    if name not in examples():
        raise NetworkError(f"there is no example {name!r}{suggestion(name, examples())}")
    return _EXAMPLES / f"{name}.yaml"


def example(name: str, *, fit: bool = True) -> Network:
    """A bundled network, learnt from its bundled data if it has any."""
    return load(example_path(name), fit=fit)


def from_pgmpy(model: Any) -> Network:
    """A network from a discrete or linear Gaussian one of pgmpy's, with its tables or still without any."""
    from bnkit.formats import pgmpy_models

    return _finished(pgmpy_models.from_pgmpy(model), False, Path())


def learn(
    data: Any,
    *,
    start: Network | None = None,
    columns: Sequence[str] | None = None,
    continuous: bool | Sequence[str] = False,
    bootstrap: int = 0,
    **options: Unpack[SearchOptions],
) -> Network:
    """Learn the arcs and the tables from a table.

    `method` is "order" (a search over node orders), "hill_climbing" or "chow_liu", and `score` is
    "bic", "bdeu" or "aic". `required` and `forbidden` list arcs; `tiers` lists groups of nodes,
    earliest first; `max_parents` is a limit. `start` declares the nodes and the first arcs, or
    `columns` chooses among the columns. Numbers get `bins` quantiles, unless `continuous`
    lists them, or is true for all measurements. `bootstrap` is a number of
    resamplings, which give each arc a confidence. The options of `fit` apply too.
    """
    from bnkit.data.cases import expected_columns
    from bnkit.data.sources import open_table
    from bnkit.learning.search import learner

    require_options(options, [*OPTION_NAMES, *learner.SEARCH_OPTIONS, "continuous", "bootstrap"])
    measured: list[str] = []
    if isinstance(continuous, Iterable):
        measured = [continuous] if isinstance(continuous, str) else list(continuous)
    elif continuous and options.setdefault("bins", "normal") != "normal":
        raise NetworkError("with continuous=True no column gets bins; to bin some, list the others")
    search = {name: value for name, value in options.items() if name in learner.SEARCH_OPTIONS}
    if not isinstance(start, Network | None):
        raise NetworkError("start must be a Network; open its file with bnkit.load")
    model, origin = (Model(()), NO_ORIGIN) if start is None else (model_of(start), origin_of(start))
    model = replace(
        model, options=model.options.changed(options), reading=model.reading.changed(options)
    )
    chosen = [columns] if isinstance(columns, str) else None if columns is None else list(columns)
    expected = dict.fromkeys(map(label_of, chosen or ())) | expected_columns(model)
    table = open_table(data, expected, model.reading)
    learnt = learner.learn(model, table, chosen, search, bootstrap, measured)
    return Network(*learnt, origin.with_data(table.paths))
