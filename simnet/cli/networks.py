"""The commands that export and draw networks."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import simnet as sn
from simnet._runtime.files import FIGURE_SUFFIXES
from simnet.cli import options
from simnet.cli.session import Session, note
from simnet.errors import ParameterError

_rule = options.together(
    click.option(
        "--similarity", help="cosine (the default), jaccard, sorensen, diffusion or degree."
    ),
    click.option("-k", type=int, help="Keep each user's K nearest.  [default: by the data's size]"),
    click.option("--fraction", type=float, help="Keep this share of the users as neighbours."),
    click.option("--threshold", type=float, help="Keep similarities of at least this."),
    click.option("--power", type=float, help="Raise the weights to this power."),
    click.option(
        "--self-loops", is_flag=True, default=None, help="Link each user to themselves too."
    ),
    click.option("--idf", type=float, help="For cosine: how much popular items are discounted."),
    click.option("--lam", type=float, help="For degree: Liu's lambda."),
)


def _given(rule: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in rule.items() if value is not None and value is not False}


def _graph(session: Session, user: str | None, rule: dict[str, Any]) -> Any:
    """The saved model's network or, given a rule or ratings, the rule's."""
    data = session.data
    if session.saved is not None and not rule:
        return session.saved.graph() if user is None else session.saved.neighborhood(user)
    if user is None:
        return sn.user_network(data, client=session.client, **rule)
    return sn.neighborhood(data, user, **rule)


@click.command()
@options.reads_file
@_rule
@click.option("--user", metavar="ID", help="Export only this user's neighbourhood.")
@click.option("--items", is_flag=True, help="Export the item network.")
@click.option("--communities", is_flag=True, help="Add each node's community.")
@click.option(
    "--layout", is_flag=True, help="Add communities, positions, sizes and colours for Gephi."
)
@click.option(
    "--attributes",
    type=options.PATH,
    help="A table with a header: an id, then columns to add to its node.",
)
@click.option(
    "-o", "--output", type=options.PATH, required=True, help="Write .graphml, .gexf or .csv."
)
@click.option("--raw", is_flag=True, help="In CSV, leave text that looks like a formula as it is.")
def network(
    session: Session,
    user: str | None,
    items: bool,
    communities: bool,
    layout: bool,
    attributes: Path | None,
    output: Path,
    raw: bool,
    **rule: Any,
) -> None:
    """Export a similarity network for Gephi, Cytoscape or igraph."""
    from simnet.export.networks import NETWORK_SUFFIXES

    session.check_output(output, NETWORK_SUFFIXES)
    rule = _given(rule)
    if items and user is not None:
        raise ParameterError("Give --items or --user, not both.")
    if not items:
        graph = _graph(session, user, rule)
    elif isinstance(session.saved, sn.BalancedWalk) and not rule:
        graph = session.saved.item_graph()
    else:
        graph = sn.item_network(session.data, client=session.client, **rule)
    style: dict[str, Any] = {
        "communities": communities,
        "layout": layout,
        "attributes": attributes,
        "seed": session.seed,
    }
    sn.write_network(graph, output, raw=raw, **style)
    note(f"Wrote {len(graph):,} nodes and {graph.number_of_edges():,} edges to {output}.")


@click.command()
@options.reads_file
@_rule
@click.option("--user", required=True, metavar="ID", help="Whom to put at the centre.")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    required=True,
    help="Write .png, .svg, .pdf, or .html to explore.",
)
def draw(session: Session, user: str, output: Path, **rule: Any) -> None:
    """Draw a user's neighbourhood."""
    session.check_output(output, (*FIGURE_SUFFIXES, ".html"))
    rule, data = _given(rule), session.data
    if output.suffix.lower() != ".html":
        sn.plot.save(sn.plot.neighborhood(_graph(session, user, rule), user), output)
    elif session.saved is not None and not rule:
        sn.write_page(session.saved, user=user, path=output)
    elif rule.keys() <= {"similarity"}:
        sn.write_page(data, user=user, path=output, rule="k", value=30, **rule)
    else:
        sn.write_page(sn.Vote(**rule).fit(data), user=user, path=output)
    note(f"Wrote {output}.")


COMMANDS = (network, draw)
