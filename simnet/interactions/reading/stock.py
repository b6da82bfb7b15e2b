"""A list or a table of stock, as the items that can be sold."""

from __future__ import annotations

import csv
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from simnet._runtime.files import PathLike
from simnet._typing import Array
from simnet.errors import InputError, SimnetWarning
from simnet.interactions.catalogue import Catalogue
from simnet.interactions.reading.cells import as_typed, id_codes, used_ids
from simnet.interactions.reading.formats import decoded, read_lines, read_table
from simnet.interactions.reading.names import rank, roles_of, words_of
from simnet.interactions.reading.sources import Source, naming_failures, open_table
from simnet.interactions.reading.table import Table, frame_table
from simnet.interactions.reading.values import distinct_text, number_column

# Names of the column that says what is in stock, the surest first: some of what is on hand may
# be promised to others.
_STOCK_NAMES = (
    "available availablequantity quantityavailable qtyavailable instock verfugbar",
    "stock stocklevel stockquantity stockqty stockonhand quantityinstock unitsinstock onhand "
    "quantityonhand qtyonhand inventory inventoryqty inventoryquantity variantinventoryqty "
    "bestand lagerbestand voorraad existencias giacenza left remaining",
    "quantity qty count units menge anzahl aantal quantite cantidad quantita",
    "stockstatus availability",
)
_IN_WORDS = {
    "1": r"in ?stock|available|y|ja",
    "0": r"out ?of ?stock|sold ?out|not stocked|unavailable|(on ?)?backorder|n|nein",
}


def _one_column(source: Source) -> list[str] | None:
    """The cells of a text file or a workbook, if it has a single column."""
    if source.is_parquet:
        return None
    if source.is_workbook:
        rows = [line.cells for line in read_lines(source, None, None)]
    else:
        # Spaces separate nothing here, since a line may be a title.
        text = decoded(source, None)[0].decode("utf-8-sig")
        with naming_failures(source.name):
            rows = list(csv.reader(text.splitlines()))
    rows = [row for row in rows if any(row)]
    if not rows:
        raise InputError(f"{source.name} is empty. It should list the items that are in stock.")
    with_other_marks = sum(";" in row[0] or "\t" in row[0] for row in rows)
    if 2 * with_other_marks > len(rows) > 1 or any(any(row[1:]) for row in rows):
        return None
    return as_typed([row[0] for row in rows])


def _named_as_stock(header: list[str]) -> list[int]:
    """The columns whose names say most surely that they hold the stock."""
    names = ["".join(words_of(name)) for name in header]
    tiers = ([at for at, name in enumerate(names) if name in tier.split()] for tier in _STOCK_NAMES)
    return next(filter(None, tiers), [])


def _with_header(table: Table) -> Table:
    """In a table of words alone, only the name of the stock shows that the first row is one."""
    first = [str(cell) for cell in table.cells.iloc[0]]
    recurs = (table.cells.iloc[1:] == table.cells.iloc[0]).any(axis=None)
    if recurs or not _named_as_stock(first):
        return table
    return replace(table, header=first, cells=table.cells.iloc[1:])


def _quantity_column(table: Table) -> int | None:
    """The column that says how much there is, or None if the table only describes its items."""
    if table.header is None:
        if table.cells.shape[1] > 2:
            raise table.unclear("Give the stock a header, with the columns 'item' and 'stock'.")
        return 1 if table.cells.shape[1] == 2 else None
    found = _named_as_stock(table.header)
    if len(found) > 1:
        raise table.unclear(f"{table.names(found)} could each be the stock. Keep one.")
    if found:
        return found[0]
    if not all(roles_of(name) & {"item", "label", "other"} for name in table.header[1:]):
        raise table.unclear("No column says what is in stock. Name that one 'stock'.")
    return None


def _quantities(table: Table, column: int) -> Array:
    """How much each row has. A word such as "sold out" is 0 or 1, and a blank is NaN."""
    codes, texts = distinct_text(table.cells[column])
    for number, words in _IN_WORDS.items():
        texts = texts.mask(texts.str.fullmatch(words, case=False), number)
    cells = pd.DataFrame({column: texts.to_numpy()[codes]}, table.cells.index)
    return number_column(replace(table, cells=cells), column, "count")


def _item_column(table: Table, data: Catalogue, quantity: int | None) -> int:
    """Of the columns named as ids or titles, the one that names the most of the data's items."""
    header = table.header or []
    others = [at for at in range(table.cells.shape[1]) if at != quantity]
    named = [at for at in others if header and roles_of(header[at]) & {"item", "label"}]
    # A product's plain id may only number the rows, so it comes last.
    named += [at for at in others if header and header[at].lower() == "id"]

    def matches(column: int) -> int:
        return len(data.find_items(distinct_text(table.cells[column])[1].tolist())[0])

    if named:
        return max(named, key=matches)
    if quantity == 0 or (header and roles_of(header[0])):
        raise table.unclear("No column names the items. Name that one 'item'.")
    return 0


def _stocked(table: Table, data: Catalogue, from_file: bool) -> list[str]:
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows.")
    table = table if table.header else _with_header(table)
    quantity = _quantity_column(table)
    codes, ids = id_codes(table, _item_column(table, data, quantity), from_file)
    table = table.keep(codes >= 0)
    items, item_at = used_ids(codes[codes >= 0], ids)
    if quantity is not None:
        quantities = _quantities(table, quantity)
        blanks = np.count_nonzero(np.isnan(quantities))
        if blanks:
            message = (
                f"Column {table.name(quantity)} is blank in {blanks:,} of its rows: taken as 0."
            )
            warnings.warn(message, SimnetWarning, stacklevel=2)
        # An item has a row for each place that it is kept in.
        items = items[np.bincount(item_at, np.nan_to_num(quantities)) > 0]
    if items.empty:
        raise InputError(f"{table.source} has no item in stock.")
    return list(map(str, items))


def items_in_stock(stock: PathLike | pd.DataFrame, data: Catalogue) -> list[str]:
    """The items of a list, or those of a table that has some of them in stock."""
    if isinstance(stock, pd.DataFrame):
        return _stocked(frame_table(stock, "the stock"), data, from_file=False)
    source = open_table(stock)
    items = _one_column(source)
    if items is None:
        return _stocked(read_table(source), data, from_file=True)
    has_heading = len(items) > 1 and rank(items[0], "item") is not None
    return items[1:] if has_heading and not len(data.find_items(items[:1])[0]) else items
