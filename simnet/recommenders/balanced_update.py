"""Bring a fitted balanced walk up to date with new events, without fitting it again.

Scores read the links themselves, so new links count at once. What goes stale is who is whose
neighbour. That is worked out again for the users and items whose links have changed most.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.network import Network
from simnet.networks.shared_work import NO_SHARING
from simnet.networks.sides import ids_of, links_of
from simnet.recommenders import balanced_layers as layers
from simnet.recommenders.balanced_scores import FittedBalancedWalk, Staleness
from simnet.recommenders.timing.parts import Timing
from simnet.recommenders.timing.repeats import Repeats
from simnet.recommenders.timing.timeline import link_timeline, purchase_timeline

# A user's or an item's edges are renewed once this share of its links has changed.
_STALE_SHARE = 0.15
# So are the next stalest, until the renewed ones hold this many links for each new one.
_RENEWED_PER_CHANGE = 10
# Once the links have grown by this share since the last fit, it is time for another.
_MOST_GROWTH = 0.25


def can_update(fitted: FittedBalancedWalk, data: Interactions) -> bool:
    """Whether `data` is near enough to what was fitted, and the layers are our own."""
    old = fitted.data
    # Ids that turn from integers to text fall into another order.
    same_order = (old.users.dtype, old.items.dtype) == (data.users.dtype, data.items.dtype)
    fitted_links = fitted.staleness.fitted_links if fitted.staleness else old.n_links
    is_near = abs(data.n_links - fitted_links) <= _MOST_GROWTH * fitted_links
    return same_order and is_near and not (fitted.users.is_given or fitted.items.is_given)


def _spread(values: Array, places: Array, size: int) -> Array:
    """The old nodes' values at their new `places`, and 0 for the new nodes."""
    spread = np.zeros(size, values.dtype)
    spread[places] = values
    return spread


def _with_rows(old: Rows, places: Array, size: int, renewed: Array, rows: Rows) -> sp.csr_array:
    """A square matrix moved to its nodes' new `places`, with the `renewed` rows replaced."""
    if len(places) and places[-1] >= len(places):
        old = old._replace(indices=places.astype(np.uint32)[old.indices.view(np.int32)])
    both = Rows.stack([old._replace(width=size), rows, Rows.empty(1, size)]).to_csr()
    sources = np.full(size, old.height + rows.height)
    sources[places] = np.arange(old.height)
    sources[renewed] = old.height + np.arange(rows.height)
    return both[sources]


def _changes(
    fitted: FittedBalancedWalk, data: Interactions, kind: str
) -> tuple[Array, Array, Array]:
    """The old nodes' new places; the nodes to renew; and the changes that the others carry on."""
    places = ids_of(data, kind).get_indexer(ids_of(fitted.data, kind))
    degrees = links_of(data, kind).rows.lengths
    before = _spread(links_of(fitted.data, kind).rows.lengths, places, len(degrees))
    changes = np.abs(degrees - before)
    budget = _RENEWED_PER_CHANGE * changes.sum()
    if fitted.staleness is not None:
        carried = fitted.staleness.users if kind == "user" else fitted.staleness.items
        changes += _spread(carried, places, len(degrees))
    changed = np.flatnonzero(changes)
    staleness = changes[changed] / np.maximum(degrees[changed], 1)
    order = np.argsort(-staleness, kind="stable")
    is_affordable = np.cumsum(degrees[changed[order]]) <= budget
    renewed = np.sort(changed[order][is_affordable | (staleness[order] > _STALE_SHARE)])
    changes[renewed] = 0
    return places, renewed, changes


def updated(fitted: FittedBalancedWalk, data: Interactions) -> FittedBalancedWalk:
    """The state for `data`, which holds the fitted data and more. The settings stay."""
    settings = fitted.settings
    user_count, item_count = data.shape
    user_places, renewed_users, user_changes = _changes(fitted, data, "user")
    item_places, renewed_items, item_changes = _changes(fitted, data, "item")
    old_users = fitted.users.network
    old_items = fitted.items.network
    assert old_users is not None and old_items is not None

    nodes = {
        name: _spread(values, user_places, user_count)
        for name, values in old_users.node_attributes.items()
    }
    builder = NetworkBuilder(data, "user", layers.user_rule(settings.k))
    rows, nodes["balance"] = layers.renewed_user_rows(builder, renewed_users, nodes["balance"])
    weights = _with_rows(fitted.users.weights, user_places, user_count, renewed_users, rows)
    directed = old_users.directed or len(renewed_users) > 0
    users = Network(data.users, weights, directed, old_users.attributes, nodes)

    rows = layers.renewed_item_rows(data, renewed_items, settings.penalty)
    weights = _with_rows(fitted.items.weights, item_places, item_count, renewed_items, rows)
    items = replace(old_items, ids=data.items, weights=weights)

    timing = None
    if fitted.timing is not None:
        timing = Timing.with_trends(link_timeline(data))
    repeats = fitted.repeats
    if repeats is not None:
        repeats = Repeats.of(purchase_timeline(data), repeats.coefficients, repeats.window)

    both = layers.balanced_layers(data, settings.k, settings.penalty, NO_SHARING, users, items)
    fitted_links = fitted.staleness.fitted_links if fitted.staleness else fitted.data.n_links
    staleness = Staleness(fitted_links, user_changes, item_changes)
    return replace(FittedBalancedWalk.of(settings, *both, timing, repeats), staleness=staleness)
