"""The commands that draw: a file's network, and the demonstration."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import simnet as sn
from simnet._runtime.files import FIGURE_SUFFIXES
from simnet.cli import options
from simnet.cli.choosing_networks import (
    alpha_option,
    backbone_options,
    chosen_graph,
    network_to_study,
    order_option,
    record_orders,
    rule_and_test,
    rule_options,
)
from simnet.cli.session import Session, note
from simnet.errors import ParameterError


@click.command()
@click.option(
    "--out",
    type=options.PATH,
    default="simnet-demo",
    show_default=True,
    help="The folder for its files.",
)
def demo(out: Path) -> None:
    """Map a network of made-up ratings, walk on it, and explain."""
    from simnet._runtime.files import make_folder
    from simnet.export.tables import aligned

    make_folder(out)
    data = sn.datasets.sample()
    data = data.with_attributes(users=sn.synthetic.user_attributes(data))
    user = 42
    click.echo(f"1. Synthetic ratings of invented films: {data.summary()}")

    graph = sn.user_network(data, similarity="cosine", k=30)
    sn.write_page(graph, data, path=out / "map.html", likes=True, attributes=True)
    sn.plot.save(sn.plot.overview(graph, data), out / "map.png")
    click.echo(f"\n2. The map of the users. Open {out / 'map.html'} to zoom, search and lasso.")
    names = sn.analysis.community_names(graph, data)
    click.echo(f"   Its communities, by their most telling film: {', '.join(names)}.")

    click.echo(f"\n3. G = sn.user_network(data, similarity='cosine', k=30) is a NetworkX {graph}.")
    for other, edge in sorted(graph[user].items(), key=lambda pair: -pair[1]["weight"])[:3]:
        click.echo(
            f"   G[{user}][{other}]: weight {edge['weight']:.3f}, {edge['shared']} shared films"
        )

    model = sn.RandomWalk(restart=0.9).fit(data, network=graph)
    best = model.recommend(user, n=5)
    click.echo(f"\n4. sn.RandomWalk(restart=0.9).fit(data, network=G).recommend({user}, n=5)")
    click.echo(aligned(best))

    item = best["item"].iloc[0]
    click.echo(
        f"\n5. model.explain({user}, item={item}): the neighbours behind {best['label'].iloc[0]}"
    )
    click.echo(aligned(model.explain(user, item).head(4)[["via", "share", "shared", "titles"]]))

    sn.write_table(model.recommend(), out / "recommendations.csv")
    sn.plot.save(sn.plot.neighborhood(graph, user), out / "neighborhood.png")
    sn.plot.save(sn.plot.explanation(model, user, item), out / "explanation.png")
    sn.write_graphml(graph, out / "network.graphml", layout=True)
    sn.write_page(graph, data, user=user, path=out / "explorer.html")
    click.echo(f"\n6. In {out}: map.html and, for user {user}, explorer.html for a browser;")
    click.echo("   map.png, neighborhood.png and explanation.png; recommendations.csv;")
    click.echo("   and network.graphml for Gephi.")


@click.command()
@options.reads_file
@rule_options
@backbone_options
@alpha_option
@click.option("--user", metavar="ID", help="Draw only this user's neighbourhood.")
@click.option("--items", is_flag=True, help="Draw the map of the item network.")
@click.option("--color", metavar="NAME", help="In a picture of the map: colour by this attribute.")
@order_option
@click.option("--with-likes", is_flag=True, help="Let a map's page hold every user's likes.")
@click.option("--with-attributes", is_flag=True, help="Let a map's page hold the attributes.")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    required=True,
    help="Write .png, .svg, .pdf, or .html to explore.",
)
def draw(
    session: Session,
    user: str | None,
    items: bool,
    color: str | None,
    orders: tuple[str, ...],
    with_likes: bool,
    with_attributes: bool,
    output: Path,
    **rule: Any,
) -> None:
    """Draw the map of the whole network, or one user's neighbourhood."""
    session.check_output(output, (*FIGURE_SUFFIXES, ".html"))
    is_page = output.suffix.lower() == ".html"
    if user is not None and (items or color or with_likes or with_attributes):
        raise ParameterError(
            "--items, --color, --with-likes and --with-attributes are for the map: drop --user."
        )
    if is_page and color:
        raise ParameterError("A page has a menu of colours. --with-attributes adds those to it.")
    if not is_page and (with_likes or with_attributes):
        raise ParameterError("--with-likes and --with-attributes are for a page: write .html.")
    rule, test = rule_and_test(rule)
    data = session.data
    held: dict[str, Any] = {"user": user, "likes": with_likes, "attributes": with_attributes}
    kind = "item" if items else "user"
    if not is_page and user is None:
        graph = network_to_study(session, items, rule, test, orders)
        sn.plot.save(sn.plot.overview(graph, data, color=color or "community"), output)
    elif not is_page:
        graph = chosen_graph(session, items, user, rule, test)
        record_orders(graph, orders)
        sn.plot.save(sn.plot.neighborhood(graph, user), output)
    elif test is not None or orders:
        graph = chosen_graph(session, items, None, rule, test)
        record_orders(graph, orders)
        sn.write_page(graph, data, path=output, of=kind, **held)
    elif session.saved is None or rule:
        sn.write_page(data, path=output, of=kind, rule=sn.NetworkRule(**rule), **held)
    else:
        sn.write_page(session.saved, path=output, of=kind, **held)
    note(f"Wrote {output}.")


COMMANDS = (demo, draw)
