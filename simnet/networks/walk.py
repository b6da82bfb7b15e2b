"""The random walk with restart."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.errors import ParameterError, check_number
from simnet.interactions.ids import Id, as_list
from simnet.networks.convert import node_of
from simnet.networks.network import Network

MOST_STEPS = 10_000


def walk(
    transitions: sp.csr_array | Array,
    start: Array,
    restart: float,
    steps: int,
    so_far: Array | None = None,
) -> Array:
    """Gan 2014's recurrence, ``p <- (1 - restart) T p + restart p0``, from ``p0 = start``.

    `start` has a row for each node, and may have a column for each of several walks.
    `so_far` goes on from the result of earlier steps.
    """
    p = start if so_far is None else so_far
    for _ in range(steps):
        p = (1 - restart) * (transitions @ p) + restart * start
    return p


def transition_matrix(weights: sp.csr_array) -> tuple[sp.csr_array, Array]:
    """``T[u, v] = W[u, v] / sum of W[:, v]``, and those sums.

    Each node shares out what it holds among the nodes that count it as a neighbour.
    """
    rows = Rows.from_csr(weights).without_overflow()
    totals = rows.column_sums()
    return rows.scale_columns(totals, divide=True).to_csr(), totals


def step_count(restart: float, tol: float) -> int:
    """The fewest steps with ``(1 - restart) ** steps <= tol``."""
    restart = check_number("restart", restart, above=0, most=1)
    tol = check_number("tol", tol, above=0, most=1)
    steps = 1 if restart == 1 else math.log(tol) / math.log1p(-restart)
    if steps > MOST_STEPS:
        raise ParameterError(
            f"restart={restart:g} with tol={tol:g} needs more than {MOST_STEPS:,} steps. "
            "Raise one of them."
        )
    return max(math.ceil(steps - 1e-9), 1)  # 0.1 ** 4 is a hair above 1e-4


def random_walk(
    graph: nx.Graph,
    start: Id | Iterable[Id] | Mapping[Id, float] | pd.Series,
    restart: float = 0.9,
    *,
    tol: float = 1e-4,
    weight: str | None = "weight",
) -> pd.Series:
    """Spread mass over a network by a random walk with restart.

    It repeats ``p <- (1 - restart) T p + restart p0``, where ``T[u, v]`` is the weight of the
    edge u -> v over the total weight into v. So mass moves against the arrows, to the nodes that
    count its holder as a neighbour. What reaches a node that nobody points to is lost.

    Parameters
    ----------
    graph : networkx.Graph
        Any network, directed or not.
    start : node, list of nodes, or mapping
        ``p0``: nodes that each start with 1, or a mapping of node to mass. A Series of numbers
        is such a mapping, unless it is a column named "user" or "item".
    restart : float, default 0.9
        The chance of starting again at each step (Gan's gamma).
    tol : float, default 1e-4
        The walk takes the fewest steps with ``(1 - restart) ** steps <= tol``.
    weight : str or None, default "weight"
        The edge attribute that holds the weights. None counts every edge as 1.

    Returns
    -------
    pandas.Series
        The mass at each node. From an item's fans, it is `RandomWalk`'s score for that item.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import networkx as nx
    >>> import simnet as sn
    >>> sn.random_walk(nx.path_graph("abc"), ["a"], restart=0.5, weight=None).round(2).to_dict()
    {'a': 0.58, 'b': 0.33, 'c': 0.08}
    """
    steps = step_count(restart, tol)
    network = Network.from_graph(graph, weight, edge_attributes=())
    masses = np.zeros(len(network.ids))
    for node, mass in _start_masses(graph, start).items():
        masses[network.position(node_of(graph, node))] = check_number("mass", mass, least=0)
    transitions, _ = transition_matrix(network.weights)
    result = walk(transitions, masses, restart, steps)
    return pd.Series(result, network.ids.rename(network.kind), name="mass")


def _start_masses(graph: nx.Graph, start: object) -> Mapping[Id, float]:
    if isinstance(start, pd.Series) and start.dtype.kind in "iufb":
        names_nodes = start.name in ("user", "item")
        if not names_nodes and start.dtype.kind in "iu" and isinstance(start.index, pd.RangeIndex):
            raise ParameterError(
                "This Series may hold nodes or masses. Give start.tolist() or start.to_dict()."
            )
        start = start if names_nodes else start.astype(float).to_dict()
    if isinstance(start, Mapping):
        return start
    return dict.fromkeys([start] if start in graph else as_list(start), 1.0)
