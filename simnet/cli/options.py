"""Options that several commands take."""

from __future__ import annotations

import csv
import functools
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

import simnet as sn
from simnet.cli.session import Session

Words = tuple[str, ...]
Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
PATH = click.Path(path_type=Path, readable=False)
_ROLES = ("user", "item", "rating", "count", "timestamp")
_READING = (
    *("min_rating", "labels", "where", "split_items"),
    *("format", "transpose", "encoding", "sheet", "dayfirst", "guests"),
    *("user_attributes", "item_attributes", "add_users", "add_items"),
)
_OTHER_INPUTS = ("test", "network", "attributes", "stock", "exclude_pairs")
_FILTERS = ("sample_users", "min_user_degree", "min_item_degree", "min_item_ratings")


def listed_values(values: str) -> list[str]:
    """Values between commas. One that has a comma of its own is in quotes."""
    return next(csv.reader([values], skipinitialspace=True)) or [""]


def _conditions(
    _context: click.Context, _option: click.Parameter, conditions: Words
) -> dict[str, list[str]] | None:
    """``--where a=x,y --where a=z`` as ``{"a": ["x", "y", "z"]}``."""
    where: dict[str, list[str]] = {}
    for condition in conditions:
        column, equals, values = condition.partition("=")
        if not equals:
            raise click.BadParameter(f"expected COLUMN=VALUE,VALUE; got {condition!r}.")
        where.setdefault(column.strip(), []).extend(listed_values(values))
    return where or None


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""
    return lambda command: functools.reduce(
        lambda done, add: add(done), reversed(decorators), command
    )


settings = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a setting, such as k=50."
)
method = together(
    click.option(
        "--method", "name", metavar="NAME", help="balanced (the default), rwnn, usnn, ease, ..."
    ),
    settings,
)
model = together(
    method,
    click.option(
        "--network", type=PATH, help="A GraphML file to use as the method's user network."
    ),
)
table = together(
    click.option(
        "-o",
        "--output",
        type=PATH,
        help="Write .csv, .tsv, .json, .jsonl, .parquet, .xlsx, .html or .tex.",
    ),
    click.option(
        "--raw", is_flag=True, help="In CSV, leave text that looks like a formula as it is."
    ),
)
threads = click.option(
    "--threads", type=int, help="How many threads to use.  [default: every core]"
)
date_order = click.option(
    "--dayfirst/--monthfirst", "dayfirst", default=None, help="How to read 01/02/2024."
)
_input = together(
    click.option(
        "--min-rating",
        type=float,
        help="The lowest rating that is a like.  [default: 60% of the highest]",
    ),
    click.option("--labels", type=PATH, help="A file of item titles."),
    click.option("--user-attributes", type=PATH, help="A table about the users."),
    click.option("--item-attributes", type=PATH, help="A table about the items."),
    *(
        click.option(
            f"--add-{side}s",
            is_flag=True,
            default=None,
            help=f"Include the {side}s that only --{side}-attributes has.",
        )
        for side in ("user", "item")
    ),
    *(
        click.option(
            f"--{role}-column",
            metavar="COLUMN",
            help=f"A name, a position from 0{', or none' * (role not in _ROLES[:2])}.",
        )
        for role in _ROLES
    ),
    click.option(
        "--where",
        multiple=True,
        callback=_conditions,
        metavar="COLUMN=VALUES",
        help="Keep only such rows, as in event_type=purchase,cart.",
    ),
    click.option(
        "--split-items", metavar="MARK", help="The mark between several items in a cell, or none."
    ),
    click.option(
        "--format",
        type=click.Choice(["table", "adjacency", "baskets", "wide"]),
        help="The shape of the file.",
    ),
    click.option(
        "--transpose", is_flag=True, default=None, help="The wide table has a row for each item."
    ),
    click.option("--encoding", help="The text encoding, if it is not found."),
    click.option("--sheet", help="The sheet of a workbook."),
    date_order,
    click.option(
        "--guests", metavar="IDS", help="User ids that stand for nobody, as in 0,guest; or none."
    ),
    click.option("--sample-users", type=int, metavar="N", help="Keep a random N users."),
    click.option(
        "--min-user-degree", type=int, metavar="N", help="Keep users with N links or more."
    ),
    click.option(
        "--min-item-degree", type=int, metavar="N", help="Keep items with N links or more."
    ),
    click.option(
        "--min-item-ratings", type=int, metavar="N", help="Keep items with N ratings or more."
    ),
    click.option(
        "--seed", type=int, default=0, show_default=True, help="Seeds every random choice."
    ),
    threads,
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)


def reads_file(command: Command) -> Command:
    """Add FILE and the options for reading it. The command gets them as a `Session`."""

    @functools.wraps(command)
    def run(
        file: Path, seed: int, threads: int | None, scheduler: str | None, **options: Any
    ) -> None:
        def take(names: tuple[str, ...]) -> dict[str, Any]:
            return {name: value for name in names if (value := options.pop(name)) is not None}

        columns = take(tuple(f"{role}_column" for role in _ROLES))
        reading = {
            name.removesuffix("_column"): column != "none" and column
            for name, column in columns.items()
        }
        reading |= take(_READING)
        if reading.get("split_items") == "none":
            reading["split_items"] = False
        if "guests" in reading:
            reading["guests"] = reading["guests"] != "none" and listed_values(reading["guests"])
        filters = take(_FILTERS)
        others = [path for name in _OTHER_INPUTS if (path := options.get(name))]
        sn.configure(threads=threads)
        with ExitStack() as resources:
            command(Session(file, reading, filters, seed, scheduler, resources, others), **options)

    return click.argument("file", type=PATH)(_input(run))
