"""Attributes as GraphML and GEXF can hold them: a valid name and one plain type for each."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simnet.export.columns import TEXT, text

# The values of each attribute, with None where a node or an edge has none.
Columns: TypeAlias = dict[Any, list[Any]]

# The attribute in which every node carries what some tools drop: see `graphml._graph_record`.
GRAPH_RECORD = "simnet_graph"
WEIGHT_EXPONENT = "weight_exponent"
# Cytoscape lets `name` overwrite the id, and Gephi and igraph have an `id` of their own.
# NetworkX merges parallel edges of one `key`.
RESERVED = ("name", "id", "key")
OWN = "own_"

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: TEXT}
_TYPE_NAMES = {pa.bool_(): "boolean", pa.int64(): "long", pa.float64(): "double", TEXT: "string"}
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
# Between quotes, a parser would turn these two into spaces.
_ESCAPES_IN_QUOTES = _ESCAPES | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}


def xml_text(text: str) -> str:
    """`text` with the characters that XML cannot hold replaced."""
    return _NOT_XML.sub("\ufffd", text)


def jsonable(value: Any) -> Any:
    """What stands in JSON for a value that the `json` module does not know."""
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.datetime64):
        return jsonable(pd.Timestamp(value))
    if isinstance(value, np.timedelta64):
        return jsonable(pd.Timedelta(value))
    if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "mM":
        return list(value)  # `tolist` would give nanoseconds as integers
    if isinstance(value, np.longdouble):
        return float(value)
    if isinstance(value, np.generic | np.ndarray | pd.Series | pd.Index):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return str(value)


def json_text(value: Any) -> str:
    """Any value as JSON, in the user's own script."""
    return json.dumps(value, default=jsonable, ensure_ascii=False, skipkeys=True)


def plain(value: Any) -> Any:
    """The value as a bool, a 64-bit int, a float or text that XML can hold; None if missing."""
    if isinstance(value, Decimal | Fraction):
        value = float(value)
    if value is not None and type(value) not in (bool, int, float, str, list, tuple, dict):
        value = jsonable(value)
    if value is None or (type(value) is float and math.isnan(value)):
        return None
    if type(value) in (bool, float) or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    return xml_text(json_text(value) if isinstance(value, list | tuple | dict) else str(value))


def columns_of(records: Sequence[Mapping[Any, Any]]) -> Columns:
    """The attribute dicts of some nodes or edges, turned into columns."""
    # Mostly they all have the same attributes, which is quick to confirm.
    if records and sum(map(len, records)) == len(records) * len(records[0]):
        with suppress(KeyError):
            return {name: list(map(itemgetter(name), records)) for name in records[0]}
    names = dict.fromkeys(chain.from_iterable(records))
    return {name: [record.get(name) for record in records] for name in names}


def common_type(types: Iterable[pa.DataType]) -> pa.DataType:
    """The one type for values of these types: two would make two keys of one name."""
    distinct = set(types) - {pa.null()}
    if distinct == {pa.int64(), pa.float64()}:
        return pa.float64()
    if len(distinct) > 1:
        return TEXT
    return distinct.pop() if distinct else pa.null()


def typed(values: list[Any], wanted: pa.DataType | None = None) -> pa.Array:
    """The values as a column of the `wanted` type, by default their own common one."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 and (own := _ARROW_TYPES.get(kinds.pop())) and wanted in (None, own):
        # Integers past 64 bits and text that XML cannot hold take the slow way below.
        with suppress(OverflowError):
            if own != TEXT or not _NOT_XML.search("".join(filter(None, values))):
                return pa.array(values, own, from_pandas=own == pa.float64())
    values = list(map(plain, values))
    if wanted is None:
        wanted = common_type(_ARROW_TYPES.get(kind, pa.null()) for kind in set(map(type, values)))
    convert = {pa.float64(): float, TEXT: str}.get(wanted)
    if convert is not None:
        values = [None if value is None else convert(value) for value in values]
    return pa.array(values, wanted)


def type_name(kind: pa.DataType) -> str:
    """What both GraphML and GEXF call this type."""
    return _TYPE_NAMES[kind]


def file_names(names: Iterable[Any], reserved: Sequence[str] = RESERVED) -> dict[Any, str]:
    """A distinct name for each attribute, which the schema allows and no tool takes for its own."""
    taken_by_tools = re.compile(f"({OWN})*({'|'.join(reserved)})")
    wanted = {}
    for name in names:
        valid = re.sub(r"[^\w.:-]", "_", str(name)) or "_"
        wanted[name] = OWN + valid if taken_by_tools.fullmatch(valid) else valid
    used = {name for name, valid in wanted.items() if name == valid}
    for name, valid in wanted.items():
        if name != valid:
            while valid in used:
                valid += "_"
            used.add(valid)
            wanted[name] = valid
    return wanted


def own_name(name: str) -> str:
    """Undo the prefix that `file_names` put before a reserved name."""
    prefixed = re.fullmatch(f"({OWN})+({'|'.join(RESERVED)})", name)
    return name.removeprefix(OWN) if prefixed else name


def xml_cells(column: pa.Array, *, quoted: bool = False) -> pa.Array:
    """A column as XML text, to stand between tags or, if `quoted`, between quotes."""
    cells = column.cast(TEXT)
    if column.type == pa.float64() and pc.any(pc.is_inf(column)).as_py():
        # Gephi and Cytoscape are Java programs, which know only this spelling.
        cells = pc.if_else(pc.equal(column, math.inf), text("Infinity"), cells)
        cells = pc.if_else(pc.equal(column, -math.inf), text("-Infinity"), cells)
    if column.type == TEXT and cells.buffers()[2] is not None:
        content = cells.buffers()[2].to_pybytes()
        for character, escape in (_ESCAPES_IN_QUOTES if quoted else _ESCAPES).items():
            if character.encode() in content:
                cells = pc.replace_substring(cells, character, escape)
    return cells
