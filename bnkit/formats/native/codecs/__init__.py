"""Each kind of rule in YAML. The first codec with one of a node's keys reads it."""

from collections.abc import Collection

from bnkit.formats.native.codecs import formula, noisy, normal, tables
from bnkit.formats.native.codecs.codec import Codec
from bnkit.model.rules import (
    Deterministic,
    Forced,
    ForcedNumber,
    Formula,
    LinearFormula,
    NoisyMax,
    Normal,
    Rule,
    Table,
)

CODECS: dict[type[Rule], Codec] = {
    Formula: formula.CODEC,
    LinearFormula: formula.CODEC,
    Normal: normal.CODEC,
    ForcedNumber: normal.FORCED,
    NoisyMax: noisy.CODEC,
    Forced: tables.FORCED,
    Deterministic: tables.DETERMINISTIC,
    Table: tables.TABLE,
}
RULE_KEYS = tuple(dict.fromkeys(key for c in CODECS.values() for key in (*c.keys, *c.companions)))


def codec_for(keys: Collection[str]) -> Codec:
    """A node with no rule's key waits for a table."""
    return next((c for c in CODECS.values() if any(key in keys for key in c.keys)), tables.TABLE)
