"""A model as YAML that a person would be glad to have written, and that loses no bit."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np
import yaml

from bnkit.formats.native.schema import FORMAT_VERSION
from bnkit.formats.native.tables import ANY
from bnkit.formats.native.tree import record
from bnkit.model.bins import UNBOUNDED
from bnkit.model.labels import label_of
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.noisy import NoisyMax
from bnkit.model.options import LearnOptions
from bnkit.model.search import Search
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array

_PLAIN = re.compile(r"(?:[\w<(+/.]|-\w)(?:[\w<>=()+/.,'%*-]| (?! |$))*")
_LONGEST_SIMPLE_KEY = 250  # characters; YAML allows 1,024 bytes


def write(model: Model) -> str:
    lines = [f"bnkit: {FORMAT_VERSION}"]
    lines += _texts(name=model.name, description=model.description)
    defaults = asdict(LearnOptions())
    options = {key: value for key, value in asdict(model.options).items() if value != defaults[key]}
    if any(node.counts is not None for node in model.nodes):
        options = {"prior": model.options.prior, "strength": model.options.strength} | options
    if options:
        lines.append(f"learn: {_flow({k: _scalar(label_of(v)) for k, v in options.items()})}")
    if model.structure:
        lines.append(f"structure: {_flow({model.structure.kind: _scalar(model.structure.target)})}")
    if model.search:
        lines += ["learnt_arcs: true", *_search(model.search)]
    lines += ["nodes:"] if model.nodes else []
    for node in model.nodes:
        body = [*_variable(node.variable, node.parents), *_definition(model, node)]
        lines += _indented(_entry(node.name, "" if body else "{}"))
        lines += _indented(_indented(body))
    return "\n".join(lines) + "\n"


def _search(search: Search) -> list[str]:
    def text(value: Any) -> str:
        return (
            f"[{', '.join(map(_labels, value))}]" if isinstance(value, tuple) else label_of(value)
        )

    defaults = asdict(Search())
    chosen = [f"{k}: {text(value)}" for k, value in asdict(search).items() if value != defaults[k]]
    return ["search:", *_indented(chosen)] if chosen else []


def _variable(variable: Variable, parents: tuple[str, ...]) -> Iterator[str]:
    yield from _texts(title=variable.title, description=variable.description)
    yield from _texts(column=variable.column or "")
    if parents:
        yield f"parents: {_labels(parents)}"
    if bins := variable.bins:
        parts = {
            "quantiles": bins.quantiles and str(bins.quantiles),
            "supervised": bins.supervised and _scalar(bins.supervised),
            "edges": bins.edges is not None and _numbers(bins.edges),
            "labels": bins.labels and _labels(bins.labels),
            "bounds": bins.bounds != UNBOUNDED and _numbers(bins.bounds),
            "descending": bins.descending and "true",
        }
        yield f"bins: {_flow({key: text for key, text in parts.items() if text})}"
    elif variable.values:
        written = map(_labels, variable.values)
        yield f"states: {_flow(dict(zip(variable.states, written, strict=True)))}"
    elif variable.states:
        yield f"states: {_list_of_texts(variable.states)}"
    if variable.is_open and variable.states:
        yield "open_states: true"
    if variable.missing_values:
        yield f"missing_values: {_list_of_texts(variable.missing_values)}"
    if variable.hidden:
        yield "hidden: true"


def _definition(model: Model, node: Node) -> Iterator[str]:
    if node.confidence:
        yield f"confidence: {_flow(dict(zip(node.parents, map(label_of, node.confidence), strict=True)))}"
    if node.cut_parents is not None:
        yield f"cut_parents: {_labels(node.cut_parents)}"
    if node.is_unrecorded:
        yield "unrecorded: true"
    if node.is_function:
        yield "deterministic: true"
    if node.strength is not None:
        yield f"strength: {label_of(node.strength)}"
    if node.formula:
        yield from _texts(formula=node.formula)
    elif node.noisy:
        yield from _noisy(model, node, node.noisy)
    else:
        tables = {"table": node.table, "expert_table": node.expert_table}
        tables |= {"counts": node.counts, "inferred": node.inferred}
        for key, table in tables.items():
            if table is not None:
                yield from _table(model, node, key, table)


def _table(model: Model, node: Node, key: str, table: Array) -> Iterator[str]:
    if not node.parents:
        yield f"{key}: {_numbers(table[0].tolist())}"
        return
    rows = [_numbers(row) for row in table.tolist()]
    texts, repeats = np.unique(rows, return_counts=True)
    # A row that fills most of a table is written once, last, for any states.
    is_common = repeats.max() > max(3, len(rows) / 2)
    has_wildcard = all(ANY not in model[parent].variable.codes for parent in node.parents)
    usual = texts[repeats.argmax()] if is_common and has_wildcard else None
    yield f"{key}:"
    for labels, row in zip(model.row_labels(node), rows, strict=True):
        if row != usual:
            yield from _indented(_entry(labels[0] if len(labels) == 1 else record(labels), row))
    if usual:
        yield f"  {record([ANY] * len(node.parents))}: {usual}"


def _noisy(model: Model, node: Node, noisy: NoisyMax) -> Iterator[str]:
    rows = np.vstack([*noisy.effects, noisy.leak])
    is_or = rows.shape[1] == 2 and (rows[:, 0] == 1 - rows[:, 1]).all()

    def effect(row: Array) -> str:
        return (
            label_of(float(row[1])) if is_or else _numbers(row[np.argsort(noisy.grades)].tolist())
        )

    if node.states != ("no", "yes") or noisy.grades != (0, 1):
        yield f"grades: {_labels(node.states[state] for state in noisy.grades)}"
    yield "noisy_or:" if is_or else "noisy_max:"
    for parent, effects in zip(node.parents, noisy.effects, strict=True):
        active = [state for state, row in enumerate(effects) if row[0] != 1 or row[1:].any()]
        for state in active or [0]:
            cause = f"{parent}={model[parent].states[state]}"
            yield from _indented(_entry(cause, effect(effects[state])))
    yield f"leak: {effect(noisy.leak)}"


def _texts(**texts: str) -> list[str]:
    return [f"{key}: {_scalar(text, in_flow=False)}" for key, text in texts.items() if text]


def _entry(key: str, value: str) -> list[str]:
    written = _scalar(key, in_flow=False)
    if len(written) > _LONGEST_SIMPLE_KEY:
        return [f"? {written}", f": {value}".rstrip()]
    return [f"{written}: {value}".rstrip()]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _flow(entries: dict[str, str]) -> str:
    pairs = (
        f"{'? ' * (len(_scalar(key)) > _LONGEST_SIMPLE_KEY)}{_scalar(key)}: {value}"
        for key, value in entries.items()
    )
    return f"{{{', '.join(pairs)}}}"


def _labels(labels: Iterable[str]) -> str:
    return f"[{', '.join(map(_scalar, labels))}]"


def _list_of_texts(texts: tuple[str, ...]) -> str:
    """A lone text that could pass for several goes in quotes."""
    if len(texts) == 1 and re.search(r"\s|\.\.", texts[0]):
        return f"[{_quoted(texts[0])}]"
    return _labels(texts)


def _numbers(numbers: Iterable[float]) -> str:
    return f"[{', '.join(repr(float(number)).removesuffix('.0') for number in numbers)}]"


@lru_cache(maxsize=4096)
def _scalar(text: str, in_flow: bool = True) -> str:
    if _PLAIN.fullmatch(text) and text != "<<" and not (in_flow and "," in text):
        return text
    return _quoted(text)


def _quoted(text: str) -> str:
    return yaml.dump(text, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")
