"""The sections on what neighbours have in common: their attributes, and the backbone."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simnet.analysis.attribute_assortativity import coefficient_of, find_assortativities
from simnet.analysis.attribute_mixing import find_mixing
from simnet.analysis.attribute_values import MOST_GROUPS, Attribute
from simnet.errors import TooLargeError
from simnet.interactions.ids import find
from simnet.networks.backbones import SMALLEST_P_VALUE, backbone_network
from simnet.networks.network import Network
from simnet.plot.overviews import overview
from simnet.report.page import Page
from simnet.report.study import Study, coefficient, counted, listed, percent

_MOST_SENTENCES = 10
_MOST_GRIDS = 6
_MOST_COMPARED = 3
_MOST_MAPS = 2
_MOST_COLORS = 12
_MOST_PAIRS = 10
# An excess over chance that rounds to less than this is called slight, however significant.
_SLIGHT = 0.05
_MIXING = ["attribute", "source", "target", "share", "chance", "ratio", "z", "p_value", "q_value"]


def _verdict(row: pd.Series, study: Study) -> str:
    """One row of `assortativity_table`, in words."""
    name = study.called(row["attribute"])
    if np.isnan(row["value"]):
        return f"Assortativity by {name} is undefined, as {name} does not vary over the edges."
    claim = f"Neighbours are not detectably more alike in {name} than chance would make them"
    if row["p_value"] <= study.level:
        slightly = "slightly " if abs(row["excess"]) < _SLIGHT else ""
        more = "more" if row["excess"] > 0 else "less"
        claim = f"Neighbours are {slightly}{more} alike in {name} than chance would make them"
    missing = ""
    if row["missing"]:
        lack = counted(row["missing"], f"{study.kind} lacks", f"{study.nodes} lack")
        missing = f" {lack} a value."
    # Enough decimals to show a slight difference.
    decimals = next((at for at in (2, 3) if abs(row["excess"]) >= 10**-at), 4)
    value, chance = (coefficient(row[column], decimals) for column in ("value", "chance"))
    is_least = row["p_value"] <= 2 / (study.shuffles.count + 1)
    p_value = f"p {'≤' if is_least else '='} {row['p_value']:.3g}"
    return f"{claim} (assortativity {value}, against {chance} by chance; {p_value}).{missing}"


def _beside_activity(activity: pd.Series, others: pd.DataFrame, study: Study) -> str:
    others = others.dropna(subset="value")
    if others.empty or not activity["value"] > others["value"].max():
        return ""
    if activity["p_value"] > study.level:
        return ""
    return f"{study.activity.capitalize()} sorts this network more than any attribute does."


def _shown(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    columns = ["attribute", "kind", "value", "chance", "excess", "p_value", "nodes", "missing"]
    shown = table[columns].assign(attribute=table["attribute"].map(study.called))
    for name in ("value", "chance", "excess"):
        shown[name] = shown[name].round(3) + 0  # no "-0.000"
    return shown.rename(columns={"value": "assortativity"})


def describe_attributes(page: Page, study: Study) -> None:
    table = find_assortativities(study.network, study.attributes, study.shuffles)
    page.keep("assortativity", table)
    is_activity = table["attribute"] == study.attributes[0].name
    activity = table[is_activity].iloc[0]
    others = table[~is_activity]

    page.heading("Are neighbours alike?")
    page.text(
        "Assortativity is 1 if the two ends of every edge agree in an attribute, and near 0 if the "
        "attribute has nothing to do with the edges. Chance is what it becomes when the network "
        f"stays as it is, and {study.nodes} of about the same {study.activity} swap their values. "
        f"So an attribute gets no credit for merely going with {study.activity}.",
        study.activity_defined,
    )
    lines = [f"{_verdict(activity, study)} {_beside_activity(activity, others, study)}".strip()]
    lines += [_verdict(row, study) for _, row in others.head(_MOST_SENTENCES).iterrows()]
    page.bullets(lines)
    for line in lines[:3]:
        page.finding(line)
    if others.empty:
        page.text(
            f"The {study.nodes} have no other attribute. To ask about one, add a table with "
            f"--{study.kind}-attributes, or in Python with data.with_attributes."
        )
    else:
        page.show(_shown(table, study))

    by_name = {attribute.name: attribute for attribute in study.attributes}
    clear = others[(others["p_value"] <= study.level) & (others["excess"] >= _SLIGHT)]
    drawable = [by_name[name] for name in clear["attribute"] if _can_color(by_name[name])]
    for attribute in drawable[:_MOST_MAPS]:
        draw = partial(_draw_by, study, attribute)
        page.figure(draw, width=8.4, about=f"The map, coloured by {attribute.name}")
    defined = table.dropna(subset="value")["attribute"]
    _describe_mixing(page, study, [by_name[name] for name in defined])


def _can_color(attribute: Attribute) -> bool:
    return len(attribute.labels) <= _MOST_COLORS


def _draw_by(study: Study, attribute: Attribute, ax: Axes) -> None:
    # The values as the statistics took them: codes as categories, and blanks as missing.
    values = attribute.values
    if attribute.kind == "category":
        values = pd.Categorical.from_codes(values, attribute.labels, attribute.is_ordered)
    elif attribute.kind == "tags":
        values = [[attribute.labels[tag] for tag in own] for own in values.tolil().rows]
    color = pd.Series(values, study.network.ids[attribute.rows], name=attribute.name)
    overview(study.weighted, study.data, color=color, layout=study.layout, ax=ax)


def _is_mostly_rare(attribute: Attribute) -> bool:
    """Whether a grid would hold most nodes in its last group, as with postcodes."""
    common = attribute.commonest(MOST_GROUPS)
    if common is attribute or attribute.kind != "category":
        return False
    return bool(np.mean(common.values == MOST_GROUPS) > 0.5)


def _describe_mixing(page: Page, study: Study, attributes: list[Attribute]) -> None:
    tables = {
        attribute.name: find_mixing(study.network, attribute, study.table_shuffles)
        for attribute in attributes
    }
    parts = [
        table.astype({"source": str, "target": str}).assign(attribute=name)[_MIXING]
        for name, table in tables.items()
    ]
    page.keep("mixing", pd.concat(parts or [pd.DataFrame(columns=_MIXING)], ignore_index=True))
    shown = [attribute for attribute in attributes if not _is_mostly_rare(attribute)]
    if not shown:
        return
    page.heading("Which groups are joined?")
    page.text(
        "Each cell is the number of edges from one group to another, as a multiple of what chance "
        "would give. Red cells are significantly above 1, blue ones below, and grey numbers could "
        "be chance."
    )
    for attribute in shown[:_MOST_GRIDS]:
        table = tables[attribute.name]
        page.heading(f"By {study.called(attribute.name)}", 3)
        above = table[(table["q_value"] <= study.level) & (table["z"] > 0)]
        if len(above):
            best = above.loc[above["z"].idxmax()]
            ends = f"from “{best['source']}” to “{best['target']}”"
            if best["source"] == best["target"]:
                ends = f"within “{best['source']}”"
            page.text(
                f"The clearest excess is {ends}: {percent(best['share'])} of the edges, which is "
                f"{best['ratio']:.2f} times what chance would give."
            )
        page.show_mixing(table, study.level)


def _pairs_of(backbone: Network) -> pd.DataFrame:
    """Each edge once, the most significant first."""
    sources = backbone.sources()
    targets = backbone.weights.indices
    p_values = backbone.edge_attributes["p_value"]
    once = np.flatnonzero(sources < targets)
    order = once[np.lexsort((-backbone.weights.data[once], p_values[once]))]
    columns = {
        "source": backbone.ids[sources[order]],
        "target": backbone.ids[targets[order]],
        "shared": backbone.edge_attributes["shared"][order],
        "weight": backbone.weights.data[order],
        "p_value": p_values[order],
    }
    return pd.DataFrame(columns)


def describe_backbone(page: Page, study: Study) -> None:
    page.heading("Which pairs share more than chance?")
    page.text(
        f"Two {study.nodes} with many {study.shared} share some whatever the tastes behind them. "
        "The backbone tests every pair against a model that knows only how active each user is "
        "and how popular each item is, and keeps the pairs that it cannot explain. It does not "
        "depend on the network above.",
        "That is a backbone too, but this one always has the null model sdsm and the correction "
        "fdr, so the two may differ."
        if "null" in study.weighted.attributes
        else "",
    )
    page.keep("backbone", pd.DataFrame(columns=["source", "target", "shared", "weight", "p_value"]))
    page.tables["assortativity"]["in_backbone"] = np.nan
    try:
        backbone = backbone_network(study.data, study.kind, "sdsm", study.level, "fdr", "poisson")
    except TooLargeError as error:
        page.text(page.finding(f"The backbone is left out. {error}"))
        return
    tests = backbone.attributes["tests"]
    if not backbone.weights.nnz:
        page.text(
            page.finding(
                f"No pair of {study.nodes} shares significantly more {study.shared} than chance "
                f"would give ({counted(tests, 'pair')} tested), at a false discovery rate of "
                f"{100 * study.level:g}%."
            ),
            "The test is strict where there are few links, so this does not show that tastes are "
            "random. But no single edge of the network above should be taken as evidence.",
        )
        return
    pairs = _pairs_of(backbone)
    page.keep("backbone", pairs)
    involved = np.mean(np.diff(backbone.weights.indptr) > 0)
    page.text(
        page.finding(
            f"{len(pairs):,} of the {counted(tests, 'pair')} of {study.nodes} "
            f"({percent(len(pairs) / tests)}) share significantly more {study.shared} than chance "
            f"would give, at a false discovery rate of {100 * study.level:g}%. "
            f"These pairs involve {percent(involved)} of the {study.nodes}."
        )
    )
    _compare_with_network(page, study, backbone)
    page.text("These are the most significant pairs.")
    page.show(_strongest(pairs.head(_MOST_PAIRS), study))


def _compare_with_network(page: Page, study: Study, backbone: Network) -> None:
    among = backbone.subnetwork(find(backbone.ids, study.network.ids))
    if not among.weights.nnz:
        return
    among = among.with_weights(np.ones(among.weights.nnz))
    confirmed = study.network.weights.multiply(among.weights).nnz / study.network.weights.nnz
    community = study.layout["community"].to_numpy()
    first = community[among.sources()]
    inside = np.mean((first == community[among.weights.indices]) & (first >= 0))
    sizes = np.bincount(community[community >= 0])
    of_all_pairs = (sizes * (sizes - 1)).sum() / (len(community) * (len(community) - 1))

    table = page.tables["assortativity"]
    in_backbone = {each.name: coefficient_of(among, each) for each in study.attributes}
    table["in_backbone"] = table["attribute"].map(in_backbone)
    compared = table[["attribute", "in_backbone", "value"]].dropna().head(_MOST_COMPARED)
    values = [
        f"{coefficient(value)} by {study.called(name)} ({coefficient(before)} in the network)"
        for name, value, before in compared.to_numpy()
    ]
    lines = [
        f"{percent(confirmed)} of the network's edges join a significant pair.",
        f"{percent(inside)} of the significant pairs lie within one community, against "
        f"{percent(of_all_pairs)} of all pairs.",
    ]
    if values:
        lines.append(f"Among the significant pairs, assortativity is {listed(values)}.")
    page.bullets(lines)


def _strongest(pairs: pd.DataFrame, study: Study) -> pd.DataFrame:
    ends = {"first": pairs["source"], "second": pairs["target"]}
    labels = study.data.labels
    if study.kind == "item" and labels is not None:
        ends = {name: ids.map(labels) for name, ids in ends.items()}
    p_values = [f"{'≤ ' * (p <= SMALLEST_P_VALUE)}{p:.1e}" for p in pairs["p_value"].tolist()]
    return pd.DataFrame(
        {
            **ends,
            f"shared {study.shared}": pairs["shared"],
            "cosine": pairs["weight"].round(2),
            "p_value": p_values,
        }
    )
