"""The sections on a network's shape, its map and its communities."""

from __future__ import annotations

import numpy as np
import pandas as pd

from simnet import analysis
from simnet.analysis.attribute_profiles import find_profiles
from simnet.analysis.groups import find_finer
from simnet.analysis.structure import degree_columns
from simnet.networks.columns import to_records
from simnet.networks.rule import PRUNING_NAMES, RULE_NAMES
from simnet.plot.overviews import overview
from simnet.report.page import Page
from simnet.report.study import SEEDS, Study, amounts, coefficient, counted, percent

_MOST_COMMUNITIES = 20
_MOST_TRAITS = 4
_TELLING_ITEMS = 5
_SHOWN_ITEMS = 3


def _how_built(study: Study) -> str:
    record = study.weighted.attributes
    if "null" in record:
        names = ("alpha", "correction", "tail", *PRUNING_NAMES)
        settings = ", ".join(f"{name}={record[name]}" for name in names if name in record)
        return f"The network is a backbone under the null model {record['null']} ({settings})."
    if "similarity" not in record:
        return "The network was given as a graph."
    whom = "others"
    if "k" in record:
        whom = f"at most {counted(record['k'], 'other')}, the most similar,"
    settings = ", ".join(f"{name}={record[name]}" for name in RULE_NAMES if record.get(name))
    # A network of attributes records a similarity too, but of something else.
    basis = "attributes" if record.get("features") else study.shared
    return (
        f"Each {study.kind} is joined to {whom} by the {record['similarity']} similarity of "
        f"their {basis} ({settings})."
    )


def describe_shape(page: Page, study: Study) -> None:
    shape = analysis.summary(study.weighted)
    page.keep("shape", shape.rename("value").rename_axis("measure"))
    edges = counted(shape["edges"], "directed edge" if shape["directed"] else "edge")
    pieces = "It is in one piece."
    if shape["components"] > 1:
        pieces = (
            f"It is in {shape['components']:,} pieces. The largest holds "
            f"{percent(shape['largest_component'])} of the {study.nodes}, and "
            f"{counted(shape['isolated'], f'{study.kind} has', f'{study.nodes} have')} no edge."
        )
    page.heading("The network")
    page.text(
        _how_built(study),
        page.finding(
            f"The network has {counted(shape['nodes'], study.kind)} and {edges}. {pieces}"
        ),
    )
    lines = [
        f"On average, {study.nodes} have {shape['mean_degree']:,.1f} neighbours. The one most "
        f"often chosen is a neighbour of {counted(shape['max_in_degree'], 'other')}.",
        f"For the average {study.kind}, {percent(shape['clustering'])} of the pairs of neighbours "
        "are joined themselves (the clustering coefficient, with direction ignored).",
    ]
    if shape["directed"]:
        lines.append(f"{percent(shape['reciprocity'])} of the edges are returned.")
    if shape["thin_edges"] > 0:
        lines.append(
            f"{percent(shape['thin_edges'])} of the edges rest on only one or two shared "
            f"{study.shared}, which is weak evidence of likeness."
        )
        if shape["thin_edges"] > 0.5:
            page.finding(lines[-1])
    page.bullets(lines)


def draw_map(page: Page, study: Study) -> None:
    page.heading("The map")
    page.text(
        f"Each dot is one {study.kind}, coloured by community, and neighbours lie close. The axes "
        "mean nothing, and long distances mean little."
    )
    page.figure(
        lambda ax: overview(study.weighted, study.data, layout=study.layout, ax=ax),
        width=7.0,
        about="The network as a map, coloured by community",
        name="map",
    )


def _stability_text(communities: pd.DataFrame) -> str:
    stability = np.average(communities["stability"], weights=communities["size"])
    if stability >= 0.9:
        verdict = "so the division hardly depends on the seed"
    elif stability >= 0.7:
        verdict = "so the broad division recurs, but its borders move"
    else:
        verdict = "so this division is one of many, and should not be leant on"
    return (
        f"When the search is repeated with {SEEDS - 1} other seeds, they overlap with their best "
        f"matches by {percent(stability)} (Jaccard's index, weighted by size), {verdict}."
    )


def describe_communities(page: Page, study: Study) -> None:
    members = study.layout["community"].rename_axis(study.kind)
    table = study.communities
    telling = analysis.describe_communities(members, study.data, _TELLING_ITEMS)
    page.keep("communities", table)
    page.keep("telling_items", telling)

    page.heading("Communities")
    page.text(
        page.finding(
            f"The {study.nodes} fall into {counted(len(table), 'community', 'communities')}, with "
            f"a modularity of {coefficient(table['modularity'].sum())}. {_stability_text(table)}"
        )
    )
    items_are = "items that its members like far more often than others do"
    page.text(
        "Modularity is the share of the edges' weight that lies within communities, less what "
        "chance would put there. A network of nearest neighbours has some even where tastes are "
        "random, so read it beside the stability and the backbone.",
        f"Each community is named after one of the "
        f"{items_are if study.kind == 'user' else 'best liked items in it'}. “Inside” is the share "
        "of its weight that stays in it. At a stability of 1 it comes back whole with every seed, "
        "and near 0.5 it often merges or splits.",
        f"These are the {_MOST_COMMUNITIES} largest." if len(table) > _MOST_COMMUNITIES else "",
    )
    shown = table.head(_MOST_COMMUNITIES).drop(columns="modularity").round(2)
    titles = telling["label" if "label" in telling else "item"].astype(str)
    by_community = titles.groupby(telling["community"])
    shown["telling items"] = by_community.agg(lambda each: "; ".join(each.head(_SHOWN_ITEMS)))
    page.show(shown.reset_index())

    names = table["name"]
    _describe_profiles(page, study, names)
    _describe_bridges(page, study, members, names)


def _trait(row: pd.Series, study: Study, is_mean: bool) -> str:
    """One row of a profile, in words."""
    values = row[["inside", "overall", "chance"]].tolist()
    inside, overall, chance = amounts(*values) if is_mean else map(percent, values)
    if row["attribute"] == study.attributes[0].name:
        return f"a mean {study.activity} of {inside} ({overall} overall)"
    beside = f"({overall} overall, {chance} by chance)"
    if is_mean:
        return f"a mean {row['attribute']} of {inside} {beside}"
    return f"{inside} with {row['attribute']} “{row['value']}” {beside}"


def _describe_profiles(page: Page, study: Study, names: pd.Series) -> None:
    community = study.layout["community"].to_numpy()
    profiles = find_profiles(study.network, community, study.attributes, study.table_shuffles)
    page.keep("profiles", profiles)
    numbers = [attribute.name for attribute in study.attributes if attribute.kind == "number"]
    # A category that is rare in a community only mirrors those that are common in it.
    tells = profiles["attribute"].isin(numbers) | (profiles["z"] > 0)
    traits = profiles[tells & (profiles["q_value"] <= study.level)]
    traits = traits.sort_values("z", key=abs, ascending=False, kind="stable")
    lines = []
    for number, rows in traits[traits["community"] < _MOST_COMMUNITIES].groupby("community"):
        strongest = (row for _, row in rows.head(_MOST_TRAITS).iterrows())
        phrases = [_trait(row, study, row["attribute"] in numbers) for row in strongest]
        lines.append(f"Community {number}, “{names[number]}”, has {'; '.join(phrases)}.")
    page.heading("Who is in them" if study.kind == "user" else "What is in them", 3)
    if profiles.empty:
        page.text("No community is large enough to profile.")
    elif not lines:
        page.text("None of these communities differs from chance in any attribute.")
    else:
        page.text(
            "These are each community's clearest differences from chance.",
            study.activity_defined,
        )
        page.bullets(lines)


def _describe_bridges(page: Page, study: Study, members: pd.Series, names: pd.Series) -> None:
    bridges = analysis.bridges(study.weighted, members).rename_axis(study.kind)
    page.keep("bridges", bridges)
    page.heading("Bridges", 3)
    if bridges.empty:
        page.text("No edge joins two communities.")
        return
    page.text(
        f"These {study.nodes} spread their edges the most evenly over several communities. "
        "Participation is 0 for one whose edges all stay in one community, and nears 1 as they "
        "spread. “Outside” is the share of their weight that leaves their own."
    )
    shown = bridges.round(2)
    for column in ("community", "other_community"):
        shown[column] = [f"{number}: {names[number]}" for number in bridges[column]]
    page.show(shown.reset_index())


def list_nodes(page: Page, study: Study) -> None:
    network = study.weighted
    community = study.layout["community"].to_numpy()
    table = study.layout[["community", "x", "y"]].assign(**degree_columns(network))
    table.insert(1, "subcommunity", find_finer(network, community, study.resolution, study.seed))
    records = to_records(network.node_attributes, len(table))
    # `flat` renames an attribute that is called like one of the columns before it.
    table = pd.concat([table, pd.DataFrame(records, table.index)], axis="columns")
    page.keep("nodes", table.rename_axis(study.kind))
