"""The keys of a node that describe its variable: states, column, bins."""

import re
from itertools import pairwise

from bnkit.formats.native.schema import (
    BINS_KEYS,
    Fault,
    as_flag,
    as_items,
    as_labels,
    as_mapping,
    as_number,
    as_text,
    as_whole,
    known_keys,
)
from bnkit.formats.native.tree import Item, Problems, Quoted
from bnkit.model.bins import UNBOUNDED, Bins
from bnkit.model.numerals import exact_number, number_of
from bnkit.model.variable import MOST_STATES, Variable

_RANGE = re.compile(r"(-?[0-9]{1,18}) *\.\. *(-?[0-9]{1,18})")


def read_variable(name: str, keys: dict[str, Item], problems: Problems) -> Variable:
    """The variable as declared. Its states stay empty if a formula or the data will give them."""
    bins = _bins(name, keys["bins"], problems) if "bins" in keys else None
    states: tuple[str, ...] = ()
    values: tuple[tuple[str, ...], ...] = ()
    if bins:
        if "states" in keys:
            raise Fault(keys["states"].key, "with bins, name the states in its `labels`")
        states = bins.states
    elif "states" in keys:
        states, values = _states(keys["states"])
    elif "noisy_or" in keys:
        states = ("no", "yes")
    elif "table" in keys:
        states = _states_in_table(keys["table"])
    if len(states) > MOST_STATES:
        raise Fault(next(iter(keys.values())), f"a node may have at most {MOST_STATES:,} states")
    hidden = "hidden" in keys and as_flag(keys["hidden"])
    if hidden and (not states or "column" in keys):
        raise Fault(keys["hidden"].key, "a hidden node needs `states`, and has no `column`")
    is_open = "open_states" in keys and as_flag(keys["open_states"])
    return Variable(
        name,
        states,
        is_open=not bins and (is_open or not (states or "formula" in keys)),
        column=as_text(keys["column"]) if "column" in keys else None,
        values=values,
        missing_values=as_labels(keys["missing_values"]) if "missing_values" in keys else (),
        bins=bins,
        hidden=hidden,
        title=as_text(keys["title"]) if "title" in keys else "",
        description=as_text(keys["description"]) if "description" in keys else "",
    )


def require_commas(keys: dict[str, Item]) -> None:
    """A list of one text that looks like several is a slip, and would give wrong answers quietly."""
    for key in keys.keys() & {"states", "missing_values"}:
        parts = keys[key].value
        if not isinstance(parts, list) or len(parts) != 1 or isinstance(parts[0], Quoted):
            continue
        text, words = as_text(parts[0]), re.split(r"\s*[;|]\s*|\s+", parts[0].value)
        if key == "states" and _RANGE.fullmatch(text):
            meant = f"{key}: {text}, without brackets"
        elif len(words) > 1 and (key == "states" or None not in map(exact_number, words)):
            meant = f"[{', '.join(words)}]"
        else:
            continue
        raise Fault(parts[0], f'this is one text; did you mean {meant}? If not, write ["{text}"]')


def _states(item: Item) -> tuple[tuple[str, ...], tuple[tuple[str, ...], ...]]:
    if isinstance(item.value, str):
        limits = _RANGE.fullmatch(item.value)
        if not limits or not 0 <= int(limits[2]) - int(limits[1]) < MOST_STATES:
            raise Fault(
                item,
                "write states as a list, such as [no, yes], or as a rising range of at most "
                f"{MOST_STATES:,} numbers, such as 1..6",
            )
        return tuple(map(str, range(int(limits[1]), int(limits[2]) + 1))), ()
    if not item.value:
        raise Fault(item, "a node needs at least one state")
    if isinstance(item.value, list):
        return as_labels(item), ()
    owners = {state: state for state in _key_labels(item)}
    values = []
    for state, entry in as_mapping(item).items():
        has_none = entry.value == "" and not isinstance(entry, Quoted)
        values.append(() if has_none else as_labels(entry, allows_blank=True))
        for value in values[-1]:
            if owners.setdefault(value, state) != state:
                raise Fault(entry, f"{value!r} would name both {owners[value]!r} and {state!r}")
    return tuple(item.value), tuple(values)


def _key_labels(item: Item) -> tuple[str, ...]:
    keys = [Item(key, entry.key.place) for key, entry in as_mapping(item).items()]
    return as_labels(Item(keys, item.place))


def _states_in_table(table: Item) -> tuple[str, ...]:
    """A table that labels its probabilities names the states: a root's keys, or its rows'."""
    if not isinstance(table.value, dict):
        return ()
    rows = list(table.value.values())
    if all(isinstance(row.value, str) and row.value != "uniform" for row in rows):
        return _key_labels(table)
    labelled = [_key_labels(row) for row in rows if isinstance(row.value, dict)]
    return max(labelled, key=len, default=())


def _bins(name: str, item: Item, problems: Problems) -> Bins:
    if not isinstance(item.value, dict):
        raise Fault(item, "write bins as {edges: [13, 60]}, {quantiles: 4} or {supervised: node}")
    keys = known_keys(item, BINS_KEYS, problems, name)
    bins = Bins(
        edges=tuple(map(as_number, as_items(keys["edges"]))) if "edges" in keys else None,
        labels=as_labels(keys["labels"]) if "labels" in keys else None,
        quantiles=as_whole(keys["quantiles"]) if "quantiles" in keys else None,
        supervised=as_text(keys["supervised"]) if "supervised" in keys else None,
        bounds=_bounds(keys["bounds"]) if "bounds" in keys else UNBOUNDED,
        descending="descending" in keys and as_flag(keys["descending"]),
    )
    if (bins.edges is None and not bins.is_learnt) or keys.keys() >= {"quantiles", "supervised"}:
        raise Fault(item, "bins need one of edges, quantiles and supervised")
    if bins.quantiles is not None and not 2 <= bins.quantiles <= 1000:
        raise Fault(keys["quantiles"], "quantiles is a number of bins, from 2 to 1,000")
    if any(low >= high for low, high in pairwise(bins.edges or ())):
        raise Fault(keys["edges"], "the edges must rise")
    if any(not bins.bounds[0] <= edge <= bins.bounds[1] for edge in bins.edges or ()):
        raise Fault(keys["edges"], "the edges must lie within the bounds")
    if bins.labels is not None:
        count = (bins.quantiles or 0) if bins.edges is None else len(bins.edges) + 1
        if bins.supervised is not None:
            raise Fault(keys["labels"], "supervised bins take no labels, as their number is learnt")
        if len(bins.labels) != count:
            advice = "; give only the inner edges, as the outer bins are open-ended" * (
                len(bins.labels) < count
            )
            raise Fault(
                keys["labels"], f"there are {count} bins but {len(bins.labels)} labels" + advice
            )
        for state, label in enumerate(bins.labels):
            number = exact_number(label)
            if number is not None and (bins.is_learnt or bins.locate(float(number)) != state):
                raise Fault(keys["labels"], f"the label {label} could be taken for a number to bin")
    return bins


def _bounds(item: Item) -> tuple[float, float]:
    ends = [number_of(as_text(end).replace(".inf", "inf")) for end in as_items(item)]
    if len(ends) != 2 or ends[0] is None or ends[1] is None or ends[0] > ends[1]:
        raise Fault(item, "write bounds as the least and the greatest number: [0, 100] or [0, inf]")
    return ends[0], ends[1]
