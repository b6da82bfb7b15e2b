"""The commands that export a network, and that report on one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import simnet as sn
from simnet.cli import options
from simnet.cli.choosing_networks import (
    alpha_option,
    backbone_options,
    chosen_graph,
    network_to_study,
    order_option,
    rule_and_test,
    rule_options,
)
from simnet.cli.session import Session, note
from simnet.errors import ParameterError

_raw = click.option(
    "--raw", is_flag=True, help="In CSV, leave text that looks like a formula as it is."
)


@click.command()
@options.reads_file
@rule_options
@backbone_options
@alpha_option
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
@_raw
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
    """Export a similarity network or a backbone for Gephi, Cytoscape or igraph."""
    from simnet.export.networks import NETWORK_SUFFIXES

    session.check_output(output, NETWORK_SUFFIXES)
    rule, test = rule_and_test(rule)
    if items and user is not None:
        raise ParameterError("Give --items or --user, not both.")
    graph = chosen_graph(session, items, user, rule, test)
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
@click.option("--out", type=options.PATH, required=True, help="The folder for the report.")
@rule_options
@backbone_options
@click.option("--items", is_flag=True, help="Study the item network.")
@click.option(
    "--attribute",
    "names",
    multiple=True,
    metavar="NAME",
    help="Study this attribute; repeat for more.  [default: all]",
)
@click.option(
    "--categorical", multiple=True, metavar="NAME", help="This attribute's numbers are categories."
)
@order_option
@click.option(
    "--resolution", default=1.0, show_default=True, help="Higher gives smaller communities."
)
@click.option("--alpha", default=0.05, show_default=True, help="The level of significance.")
@click.option("--shuffles", type=int, help="How many shuffles each test makes.")
@_raw
def analyze(
    session: Session,
    out: Path,
    items: bool,
    names: tuple[str, ...],
    categorical: tuple[str, ...],
    orders: tuple[str, ...],
    resolution: float,
    alpha: float,
    shuffles: int | None,
    raw: bool,
    **rule: Any,
) -> None:
    """Write a report on a network's shape, communities, attributes and backbone."""
    rule, test = rule_and_test(rule)
    if test is not None:
        test["alpha"] = alpha
    graph = network_to_study(session, items, rule, test, orders)
    done = sn.analyze(
        session.data,
        out,
        graph,
        attributes=names or None,
        categorical=categorical,
        resolution=resolution,
        alpha=alpha,
        shuffles=shuffles,
        seed=session.seed,
        source=session.file.name,
        raw=raw,
        client=session.client,
    )
    note(f"Wrote {done.report}, with its tables beside it.")


COMMANDS = (network, analyze)
