"""The commands that look at data and recommend."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import simnet as sn
from simnet.cli import options
from simnet.cli.options import Words
from simnet.cli.session import Session, note, show
from simnet.errors import OutputError, ParameterError

_history = click.option(
    "--history",
    multiple=True,
    metavar="ITEM",
    help="An item that a newcomer likes, in place of --user.",
)
_choice_of_items = options.together(
    click.option("--exclude", multiple=True, metavar="ITEM", help="An item to leave out."),
    click.option(
        "--candidate", "candidates", multiple=True, metavar="ITEM", help="An item to choose from."
    ),
    click.option(
        "--stock", type=options.PATH, help="A list of items to choose from, or their quantities."
    ),
)


def _allowed(session: Session, candidates: Words, stock: Path | None) -> list[str] | None:
    """The items of --candidate and --stock together, or None if neither is given."""
    from simnet.interactions.reading.stock import items_in_stock

    if stock is None:
        return list(candidates) or None
    return [*candidates, *items_in_stock(stock, session.data)]


@click.command()
@options.reads_file
def info(session: Session) -> None:
    """Show how a file is read, and what it holds."""
    from simnet.interactions.showing import times_line  # --help must not load pandas

    data = session.data
    click.echo(data.summary())
    for kind, degrees in (("user", data.user_degrees), ("item", data.item_degrees)):
        spread = f"median {degrees.median():g}, mean {degrees.mean():.1f}, most {degrees.max():,}"
        click.echo(f"  links for each {kind}: {spread}; {(degrees == 0).sum():,} have none")
    click.echo(f"  density: {data.n_links / len(data.users) / len(data.items):.3%}")
    if data.events is not None:
        click.echo(f"  {times_line(data)}")
    if session.saved is not None:
        click.echo(f"  model: {session.saved}")


@click.command()
@options.reads_file
@click.option(
    "--user",
    "users",
    multiple=True,
    metavar="ID",
    help="Whom to recommend for.  [default: everyone]",
)
@_history
@click.option("-n", type=int, default=10, show_default=True, help="The length of each list.")
@_choice_of_items
@click.option(
    "--exclude-pairs", type=options.PATH, help="A table of users, and items to leave out for them."
)
@click.option("--keep-seen", is_flag=True, help="Allow items that the user already likes.")
@click.option("--parts", type=options.PATH, help="Stream Parquet parts to this new folder.")
@options.model
@options.table
def recommend(
    session: Session,
    users: Words,
    history: Words,
    n: int,
    exclude: Words,
    candidates: Words,
    stock: Path | None,
    exclude_pairs: Path | None,
    keep_seen: bool,
    parts: Path | None,
    name: str | None,
    settings: Words,
    network: Path | None,
    output: Path | None,
    raw: bool,
) -> None:
    """Recommend items to some users, to everyone, or to a newcomer."""
    if history and (users or parts or exclude_pairs):
        raise ParameterError("--history goes with none of --user, --parts and --exclude-pairs.")
    if parts and output:
        raise ParameterError("Give --parts or -o, not both.")
    if exclude and exclude_pairs:
        raise ParameterError("Give --exclude or --exclude-pairs, not both.")
    session.check_table_output(output)
    choices: dict[str, Any] = {
        "exclude": exclude_pairs or exclude,
        "candidates": _allowed(session, candidates, stock),
        "keep_seen": keep_seen,
    }
    model = session.fitted(name, settings, network)
    if history:
        show(model.recommend_for(history, n, **choices), output, raw)
    elif parts:
        sn.write_recommendations(model, parts, users or None, n, client=session.client, **choices)
    else:
        show(model.recommend(users or None, n, client=session.client, **choices), output, raw)


@click.command()
@options.reads_file
@click.option("--user", metavar="ID", help="Whose score to explain.")
@_history
@click.option("--item", required=True, metavar="ID", help="The item to explain.")
@options.model
@options.table
def explain(
    session: Session,
    user: str | None,
    history: Words,
    item: str,
    name: str | None,
    settings: Words,
    network: Path | None,
    output: Path | None,
    raw: bool,
) -> None:
    """Split a score among the neighbours and the items behind it."""
    if (user is None) != bool(history):
        raise ParameterError("Give --user, or --history for a newcomer.")
    session.check_table_output(output)
    model = session.fitted(name, settings, network)
    table = model.explain_for(history, item) if history else model.explain(user, item)
    show(table.drop(columns="shared_items"), output, raw)


@click.command()
@options.reads_file
@options.model
@click.option(
    "-o", "--output", type=options.PATH, required=True, help="The model file, such as model.simnet."
)
def fit(
    session: Session, name: str | None, settings: Words, network: Path | None, output: Path
) -> None:
    """Fit a method and save it. Other commands take the saved model as FILE."""
    session.check_output(output)
    model = session.fitted(name, settings, network)
    model.save(output)
    note(f"Saved {model} to {output}.")


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("more", type=options.PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=options.PATH, help="The new model file.  [default: MODEL]")
@options.date_order
@options.threads
def update(
    model: Path,
    more: tuple[Path, ...],
    output: Path | None,
    dayfirst: bool | None,
    threads: int | None,
) -> None:
    """Add the events in the files MORE to a saved MODEL. They are read as its own data was."""
    from simnet._runtime.files import check_writable
    from simnet.interactions.showing import times_line

    output = output or model
    if output.exists() and any(path.exists() and output.samefile(path) for path in more):
        raise OutputError(f"{output} is an input of this command. Choose another output.")
    check_writable(output)
    sn.configure(threads=threads)
    old = sn.load(model)
    new = old.update(list(more), dayfirst=dayfirst)
    new.save(output)
    users, items = (
        after - before for after, before in zip(new.data.shape, old.data.shape, strict=True)
    )
    links = new.data.n_links - old.data.n_links
    note(f"Saved {new} to {output}: {links:+,} links, {users:+,} users, {items:+,} items.")
    if new.data.events is not None:
        note(f"  {times_line(new.data)}")


@click.command("also-bought")
@options.reads_file
@click.option(
    "--item",
    "items",
    multiple=True,
    metavar="ITEM",
    help="An item to list for.  [default: every item]",
)
@click.option("-n", type=int, default=10, show_default=True, help="The length of each list.")
@_choice_of_items
@options.method
@options.table
def also_bought(
    session: Session,
    items: Words,
    n: int,
    exclude: Words,
    candidates: Words,
    stock: Path | None,
    name: str | None,
    settings: Words,
    output: Path | None,
    raw: bool,
) -> None:
    """List the items that go with each item."""
    session.check_table_output(output)
    allowed = _allowed(session, candidates, stock)
    model = session.fitted(name, settings, None)
    table = model.also_bought(
        items or None, n, exclude=exclude, candidates=allowed, client=session.client
    )
    show(table, output, raw)


COMMANDS = (info, recommend, explain, also_bought, fit, update)
