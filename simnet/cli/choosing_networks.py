"""The options that choose a network, and the network that they stand for."""

from __future__ import annotations

from itertools import chain
from typing import Any

import click

import simnet as sn
from simnet.cli import options
from simnet.cli.experiment import with_own
from simnet.cli.session import Session, note
from simnet.errors import ParameterError, check_choice

rule_options = options.together(
    click.option(
        "--similarity",
        help="cosine (the default), jaccard, sorensen, diffusion, degree, or FILE.py:NAME.",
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
alpha_option = click.option(
    "--alpha", type=float, help="The level of significance.  [default: 0.05]"
)
backbone_options = options.together(
    click.option(
        "--backbone", is_flag=True, help="Keep only the edges that chance cannot explain."
    ),
    click.option(
        "--null",
        type=click.Choice(["sdsm", "hypergeometric", "disparity"]),
        help="The backbone's null model.  [default: sdsm]",
    ),
    click.option(
        "--correction",
        type=click.Choice(["fdr", "holm", "bonferroni", "none"]),
        help="The backbone's correction for many tests.  [default: fdr]",
    ),
    click.option(
        "--tail",
        type=click.Choice(["poisson", "normal"]),
        help="How sdsm approximates a p-value.  [default: poisson]",
    ),
)
order_option = click.option(
    "--order",
    "orders",
    multiple=True,
    metavar="NAME=LIST",
    help="An attribute's categories from the lowest, as trust=low,medium,high; repeat for more.",
)
_BACKBONE_SETTINGS = ("null", "alpha", "correction", "tail")


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        name: with_own(value)
        for name, value in settings.items()
        if value is not None and value is not False
    }


def rule_and_test(settings: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The options of the rule that were given; and those of the backbone, or None for no such."""
    rule = _given(settings)
    test = {name: rule.pop(name) for name in _BACKBONE_SETTINGS if name in rule}
    if rule.pop("backbone", False):
        return rule, test
    if test:
        raise ParameterError(f"--{next(iter(test))} needs --backbone.")
    return rule, None


def record_orders(graph: Any, orders: options.Words) -> None:
    """Let the graph record the order of each attribute of ``--order``."""
    from simnet.analysis.categories import Categories
    from simnet.networks.sides import ORDERS

    for order in orders:
        name, _, listed = order.partition("=")
        records = graph.nodes.values()
        check_choice("node attribute", name, dict.fromkeys(chain.from_iterable(records)))
        levels = options.listed_values(listed)
        found = Categories.of((record.get(name) for record in records), levels)
        if found.per_node.max() > 1:
            raise ParameterError(f"--order is for categories, and {name!r} holds lists of tags.")
        if not found.is_ordered:
            raise ParameterError(
                f"--order {name}= must list every category: {', '.join(found.labels)}."
            )
        graph.graph.setdefault(ORDERS, {})[name] = levels


def _graph(session: Session, user: str | None, rule: dict[str, Any]) -> Any:
    """The saved model's network or, given a rule or ratings, the rule's."""
    data = session.data
    if session.saved is not None and not rule:
        return session.saved.graph() if user is None else session.saved.neighborhood(user)
    if user is None:
        return sn.user_network(data, client=session.client, **rule)
    return sn.neighborhood(data, user, **rule)


def _item_graph(session: Session, rule: dict[str, Any]) -> Any:
    if isinstance(session.saved, sn.BalancedWalk) and not rule:
        return session.saved.item_graph()
    return sn.item_network(session.data, client=session.client, **rule)


def _backbone_graph(
    session: Session, kind: str, user: str | None, test: dict[str, Any], rule: dict[str, Any]
) -> Any:
    """The backbone, pruned by the rule, and then cut to one user's neighbourhood."""
    from simnet.networks.backbones import WHEN_EMPTY
    from simnet.networks.network import Network
    from simnet.networks.rule import PRUNING_NAMES, NetworkRule
    from simnet.networks.sides import row_of

    for name in rule:
        if name not in PRUNING_NAMES:
            raise ParameterError(
                f"--{name.replace('_', '-')} does not go with --backbone, which tests the numbers "
                "of shared items. -k, --fraction, --threshold and --power apply to its result."
            )
    NetworkRule(**rule)  # a bad value is refused before the work
    center = None if user is None else row_of(session.data, kind, user)
    graph = sn.backbone(session.data, of=kind, client=session.client, **test)
    tests = graph.graph["tests"]
    if graph.number_of_edges():
        note(
            f"{graph.number_of_edges():,} of {tests:,} pairs are significant, "
            f"with p-values up to {graph.graph['cutoff']:.3g}."
        )
    else:
        note(f"0 of {tests:,} pairs are significant. {WHEN_EMPTY}")
    if rule:
        graph = sn.prune(graph, **rule)
    if center is None:
        return graph
    return Network.from_graph(graph, among=session.data.users).neighborhood(center).to_graph()


def chosen_graph(
    session: Session,
    items: bool,
    user: str | None,
    rule: dict[str, Any],
    test: dict[str, Any] | None,
) -> Any:
    """The network that the options ask for."""
    if test is not None:
        return _backbone_graph(session, "item" if items else "user", user, test, rule)
    return _item_graph(session, rule) if items else _graph(session, user, rule)


def network_to_study(
    session: Session,
    items: bool,
    rule: dict[str, Any],
    test: dict[str, Any] | None,
    orders: options.Words,
) -> Any:
    """The whole network, to analyse or to map. A plain rule's needs no graph, which is quicker."""
    from simnet._runtime.blocks import on_cluster
    from simnet.networks.graphs import whole_network

    if test is None and not orders and session.saved is None:
        with on_cluster(session.client):
            return whole_network(session.data, "item" if items else "user", sn.NetworkRule(**rule))
    graph = chosen_graph(session, items, None, rule, test)
    record_orders(graph, orders)
    return graph
