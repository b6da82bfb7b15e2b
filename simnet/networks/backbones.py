"""Backbones: the edges that a null model cannot explain."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from simnet._runtime.blocks import on_cluster, run_blocks
from simnet._runtime.memory import fits, require_memory
from simnet._typing import Array
from simnet.errors import ParameterError, check_choice, check_number
from simnet.interactions.data import Interactions
from simnet.networks.backbones_corrections import CORRECTIONS, Correction
from simnet.networks.backbones_nulls import NULLS, TAILS, NullModel, disparity, null_model
from simnet.networks.backbones_overlaps import Overlaps
from simnet.networks.convert import GRAPH_BYTES_PER_EDGE
from simnet.networks.network import Network
from simnet.networks.sides import described, ids_of, links_of

# The graph, and the arrays that it is made from.
_BYTES_PER_EDGE = GRAPH_BYTES_PER_EDGE + 140
_SAMPLED_USERS = 400
# Smaller p-values are raised to this. Their logarithms stay finite, and other tools read them.
SMALLEST_P_VALUE = 1e-300
WHEN_EMPTY = (
    "A backbone is often empty where each node has few links. Try the correction 'none', which "
    "lets some chance edges in, or a network of nearest neighbours."
)
_RECORD = ("null", "alpha", "correction", "tail", "tests", "cutoff")


def backbone(
    data: Interactions | nx.Graph,
    null: str = "sdsm",
    alpha: float = 0.05,
    correction: str | None = "fdr",
    tail: str = "poisson",
    *,
    of: str = "user",
    weight: str = "weight",
    client: Any = None,
) -> nx.Graph:
    """Keep the pairs of users, or of items, that share more than chance would give them.

    Two heavy users share many items whatever their tastes. A backbone tests every pair against a
    null model, and has an edge for each pair that is significant. It may have none.

    Parameters
    ----------
    data : Interactions or networkx.Graph
        Who liked what. For ``null="disparity"``, also any weighted graph.
    null : {"sdsm", "hypergeometric", "disparity"}, default "sdsm"
        "sdsm", the stochastic degree sequence model, allows for users' activity and for items'
        popularity. "hypergeometric" allows for activity alone, and keeps far more. "disparity"
        keeps the edges that hold a large share of a node's weight, which for data is the
        number of shared items.
    alpha : float, default 0.05
        The level of significance, above 0 and up to 1.
    correction : {"fdr", "holm", "bonferroni", "none"}, default "fdr"
        For testing many pairs. It counts all of them, also those that share nothing. "fdr" is
        Benjamini and Hochberg's.
    tail : {"poisson", "normal"}, default "poisson"
        How "sdsm" approximates a p-value. "poisson" errs on the safe side. "normal" suits dense
        data, such as votes; on sparse data it keeps pairs that chance explains.
    of : {"user", "item"}, default "user"
        Which side of the data to join.
    weight : str, default "weight"
        For a graph: the edge attribute to test, which becomes the result's ``weight``.
    client : dask.distributed.Client, optional
        A cluster to test the data's pairs on.

    Returns
    -------
    networkx.Graph or networkx.DiGraph
        Every node, and the significant edges with their uncorrected ``p_value``. From data, the
        graph is undirected, edges carry ``shared`` and their cosine similarity as ``weight``, and
        nodes carry ``links`` and their attributes. A graph keeps its direction and attributes.
        ``G.graph`` records the settings, the number of ``tests``, and the ``cutoff`` that the
        correction set for p-values.

    References
    ----------
    .. [1] F. Saracco, M. J. Straka, R. Di Clemente, A. Gabrielli, G. Caldarelli and T. Squartini,
       "Inferring monopartite projections of bipartite networks: an entropy-based approach",
       New J. Phys. 19: 053022, 2017.
    .. [2] Z. P. Neal, "backbone: An R package to extract network backbones", PLoS ONE 17(5):
       e0269137, 2022.
    .. [3] M. A. Serrano, M. Boguna and A. Vespignani, "Extracting the multiscale backbone of
       complex weighted networks", PNAS 106(16): 6483-6488, 2009.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> G = sn.backbone(data, alpha=0.01, correction="none")
    >>> len(G), G.graph["tests"]
    (400, 79800)
    >>> max(p for _, _, p in G.edges(data="p_value")) <= 0.01
    True

    The edges of a weighted graph that stand out at one of their ends:

    >>> H = sn.backbone(sn.user_network(data, power=4), "disparity", correction="none")
    """
    correction = "none" if correction is None else correction
    check_choice("null", null, NULLS)
    check_choice("correction", correction, CORRECTIONS)
    check_choice("tail", tail, TAILS)
    check_choice("side", of, ("user", "item"))
    alpha = check_number("alpha", alpha, least=SMALLEST_P_VALUE, most=1)
    if null != "sdsm" and tail != "poisson":
        raise ParameterError(f"tail={tail!r} needs null='sdsm', not {null!r}.")
    if isinstance(data, nx.Graph):
        if null != "disparity":
            raise ParameterError(
                f"null={null!r} needs the data that the graph was built from. Pass that, or give "
                "null='disparity', which tests a graph's weights."
            )
        return _of_graph(data, weight, correction, alpha).to_graph()
    if weight != "weight":
        raise ParameterError("weight names an edge attribute of a graph, and this is data.")
    with on_cluster(client):
        return backbone_network(data, of, null, alpha, correction, tail).to_graph()


def _record(null: str, correction: Correction, cutoff: float) -> dict[str, Any]:
    return {
        "null": null,
        "alpha": correction.alpha,
        "correction": correction.name,
        "tests": correction.tests,
        "cutoff": cutoff,
    }


def _of_graph(graph: nx.Graph, weight: str, correction_name: str, alpha: float) -> Network:
    network = Network.from_graph(graph, weight).without_self_loops()
    size = len(network.ids)
    # Only shares matter, and these weights cannot add up to infinity.
    weights = network.weights.data / network.weights.data.max(initial=1)
    sources = network.sources()
    targets = network.weights.indices
    # An edge is tested among those that leave its source, and among those that reach its target.
    leaving, arriving = (
        disparity(weights, np.bincount(end, weights)[end], np.bincount(end)[end])
        for end in (sources, targets)
    )
    p_values = np.maximum(np.minimum(leaving, arriving), SMALLEST_P_VALUE)
    tests = size * (size - 1) // (1 if network.directed else 2)
    correction = Correction(correction_name, alpha, tests)
    cutoff = correction.cutoff(p_values if network.directed else p_values[sources < targets])
    kept = {name: value for name, value in network.attributes.items() if name not in _RECORD}
    return replace(
        network,
        attributes=kept | _record("disparity", correction, cutoff),
        edge_attributes={**network.edge_attributes, "p_value": p_values},
    ).with_edges(p_values <= cutoff)


def backbone_network(
    data: Interactions, kind: str, null: str, alpha: float, correction_name: str, tail: str
) -> Network:
    """The backbone of the users or of the items, from settings that are known to be valid."""
    links = links_of(data, kind)
    overlaps = Overlaps(links)
    size = overlaps.size
    correction = Correction(correction_name, alpha, size * (size - 1) // 2)
    model = null_model(overlaps, null, tail)
    users, others, shared, p_values = _candidates(model, correction)
    cutoff = correction.cutoff(p_values)

    # Each entry holds the number of its pair, so that both directions find their values.
    kept = np.flatnonzero(p_values <= cutoff)
    ends = overlaps.order[np.stack([users[kept], others[kept]])]
    pair_at = sp.csr_array((np.tile(kept, 2), (ends.ravel(), ends[::-1].ravel())), (size, size))
    shared = shared[pair_at.data].astype(np.int64)
    degrees = links.rows.lengths.astype(np.float64)
    products = degrees.repeat(np.diff(pair_at.indptr)) * degrees[pair_at.indices]
    cosines = np.sqrt(shared**2 / products)
    record = _record(null, correction, cutoff) | ({"tail": tail} if null == "sdsm" else {})
    # Described before it has edges, since what their ends share is known already.
    nodes = Network(ids_of(data, kind), sp.csr_array((size, size)), False, record)
    return replace(
        described(nodes, data, kind),
        weights=sp.csr_array((cosines, pair_at.indices, pair_at.indptr), (size, size)),
        edge_attributes={
            "shared": shared,
            "p_value": np.maximum(p_values[pair_at.data], SMALLEST_P_VALUE),
        },
    )


def _candidates(model: NullModel, correction: Correction) -> list[Array]:
    """The two ends, shared items and p-value of the significant pairs, and of a few more.

    Holm's and the FDR's cutoffs depend on every p-value, and those would not fit in memory. So a
    first pass only tallies them, which bounds the cutoff.
    """
    overlaps = model.overlaps
    if not fits(_BYTES_PER_EDGE * min(correction.tests, overlaps.strengths.sum() / 2)):
        # The middle user of each of many equal runs, so that every degree has its share.
        step = max(overlaps.size // _SAMPLED_USERS, 1)
        sample = np.arange(step // 2, overlaps.size, step)
        _bound(model, correction, overlaps.blocks(sample), scale=step)
    blocks = overlaps.blocks()
    if correction.is_stepwise:
        bound = _bound(model, correction, blocks)
    else:
        bound = correction.cutoff(np.empty(0))
    nothing = (*[np.empty(0, np.int32)] * 3, np.empty(0))
    parts = run_blocks(_collect_block, (model, bound), blocks, "Backbone")
    return [np.concatenate(column) for column in zip(nothing, *parts, strict=True)]


def _bound(model: NullModel, correction: Correction, blocks: list[Array], scale: int = 1) -> float:
    """A bound on the cutoff, unless the edges would not fit. Each pair stands for `scale`."""
    tallies = run_blocks(_tally_block, (model, correction), blocks, "Testing pairs")
    tally = sum(tallies, correction.tally(np.empty(0)))
    bound, edges = correction.bound(tally * scale)
    require_memory(
        _BYTES_PER_EDGE * edges,
        f"This backbone, of about {edges:,.0f} edges,",
        "Give a lower alpha or a stricter correction, or sample the users.",
    )
    return bound


def _tally_block(shared: tuple[NullModel, Correction], block: Array) -> Array:
    model, correction = shared
    return correction.tally(model.p_values(model.overlaps.pairs(block)))


def _collect_block(shared: tuple[NullModel, float], block: Array) -> tuple[Array, ...]:
    model, bound = shared
    pairs = model.overlaps.pairs(block)
    p_values = model.p_values(pairs)
    kept = np.flatnonzero(p_values <= bound)
    return pairs.users[kept], pairs.others[kept], pairs.shared[kept], p_values[kept]
