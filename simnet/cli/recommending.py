"""The commands that look at data and recommend."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import simnet as sn
from simnet.cli import options
from simnet.cli.options import Words
from simnet.cli.session import Session, note, show
from simnet.errors import ParameterError

_history = click.option(
    "--history",
    multiple=True,
    metavar="ITEM",
    help="An item that a newcomer likes, in place of --user.",
)


@click.command()
@options.reads_file
def info(session: Session) -> None:
    """Show how a file is read, and what it holds."""
    data = session.data
    click.echo(data.summary())
    for kind, degrees in (("user", data.user_degrees), ("item", data.item_degrees)):
        spread = f"median {degrees.median():g}, mean {degrees.mean():.1f}, most {degrees.max():,}"
        click.echo(f"  links for each {kind}: {spread}; {(degrees == 0).sum():,} have none")
    click.echo(f"  density: {data.n_links / len(data.users) / len(data.items):.3%}")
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
@click.option("--exclude", multiple=True, metavar="ITEM", help="An item to leave out.")
@click.option(
    "--candidate", "candidates", multiple=True, metavar="ITEM", help="An item to choose from."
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
    keep_seen: bool,
    parts: Path | None,
    name: str | None,
    settings: Words,
    network: Path | None,
    output: Path | None,
    raw: bool,
) -> None:
    """Recommend items to some users, to everyone, or to a newcomer."""
    if (history and (users or parts)) or (parts and output):
        raise ParameterError(
            "--history goes with neither --user nor --parts, and --parts not with -o."
        )
    session.check_table_output(output)
    model, allowed = session.fitted(name, settings, network), candidates or None
    if history:
        table = model.recommend_for(
            history, n, exclude=exclude, candidates=allowed, keep_seen=keep_seen
        )
        show(table, output, raw)
    elif parts:
        choices: dict[str, Any] = {
            "exclude": exclude,
            "candidates": allowed,
            "keep_seen": keep_seen,
        }
        sn.write_recommendations(model, parts, users or None, n, client=session.client, **choices)
    else:
        table = model.recommend(
            users or None,
            n,
            exclude=exclude,
            candidates=allowed,
            keep_seen=keep_seen,
            client=session.client,
        )
        show(table, output, raw)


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


COMMANDS = (info, recommend, explain, fit)
