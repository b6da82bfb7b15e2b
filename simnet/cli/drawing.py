"""The commands that draw: a file's network, and the demonstration."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import simnet as sn
from simnet._runtime.files import FIGURE_SUFFIXES
from simnet.cli import options
from simnet.cli.networks import _given, _graph, _rule
from simnet.cli.session import Session, note


@click.command()
@click.option(
    "--out",
    type=options.PATH,
    default="simnet-demo",
    show_default=True,
    help="The folder for its files.",
)
def demo(out: Path) -> None:
    """Build a network on made-up ratings, walk on it, explain and draw."""
    from simnet._runtime.files import make_folder
    from simnet.export.tables import aligned

    make_folder(out)
    data, user = sn.datasets.sample(), 42
    click.echo(f"1. Synthetic ratings of invented films: {data.summary()}")

    graph = sn.user_network(data, similarity="cosine", k=30)
    click.echo(f"\n2. G = sn.user_network(data, similarity='cosine', k=30) is a NetworkX {graph}.")
    for other, edge in sorted(graph[user].items(), key=lambda pair: -pair[1]["weight"])[:3]:
        click.echo(
            f"   G[{user}][{other}]: weight {edge['weight']:.3f}, {edge['shared']} shared films"
        )

    model = sn.RandomWalk(restart=0.9).fit(data, network=graph)
    best = model.recommend(user, n=5)
    click.echo(f"\n3. sn.RandomWalk(restart=0.9).fit(data, network=G).recommend({user}, n=5)")
    click.echo(aligned(best))

    item = best["item"].iloc[0]
    click.echo(
        f"\n4. model.explain({user}, item={item}): the neighbours behind {best['label'].iloc[0]}"
    )
    click.echo(aligned(model.explain(user, item).head(4)[["via", "share", "shared", "titles"]]))

    sn.write_table(model.recommend(), out / "recommendations.csv")
    sn.plot.save(sn.plot.neighborhood(graph, user), out / "neighborhood.png")
    sn.plot.save(sn.plot.explanation(model, user, item), out / "explanation.png")
    sn.write_graphml(graph, out / "network.graphml", layout=True)
    sn.write_page(graph, data, user=user, path=out / "explorer.html")
    click.echo(f"\n5. In {out}: recommendations.csv, neighborhood.png, explanation.png,")
    click.echo("   network.graphml for Gephi, and explorer.html for a browser.")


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


COMMANDS = (demo, draw)
