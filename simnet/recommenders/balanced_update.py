"""Bring a fitted balanced walk up to date with new events, without fitting it again.

Scores read the links themselves, so new links count at once. What goes stale is who is whose
neighbour. That is worked out again for the users and items whose links have changed most.
The best weights of time move too, so every now and then an update rehearses as a fit does.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from simnet._engine.rows import Rows, offsets
from simnet._runtime.blocks import blas_threads, meanwhile
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.network import Network
from simnet.networks.shared_work import NO_SHARING
from simnet.networks.sides import ids_of, links_of
from simnet.recommenders import balanced_layers as layers
from simnet.recommenders.balanced_fit import rehearsed_users, weigh
from simnet.recommenders.balanced_scores import FittedBalancedWalk, Staleness
from simnet.recommenders.layer import Layer
from simnet.recommenders.timing.parts import Timing
from simnet.recommenders.timing.repeats import Repeats
from simnet.recommenders.timing.timeline import link_timeline, purchase_timeline

# A user's or an item's edges are renewed once this share of its links has changed.
_STALE_SHARE = 0.15
# So are the next stalest, until the renewed ones hold this many links for each new one.
_RENEWED_PER_CHANGE = 10
# Once the links have grown by this share since the last fit, it is time for another.
_MOST_GROWTH = 0.25
# The weights of time are chosen again whenever the links have grown by this factor.
_GROWTH_BETWEEN_REHEARSALS = 1.08


def _fitted_links(fitted: FittedBalancedWalk) -> int:
    return fitted.staleness.fitted_links if fitted.staleness else fitted.data.n_links


def can_update(fitted: FittedBalancedWalk, data: Interactions) -> bool:
    """Whether an update can stand in for a fit, and is worth it."""
    if fitted.users.is_given or fitted.items.is_given:
        return False
    # Data that is rehearsed whole takes seconds to fit, and old weights can cost it a tenth.
    if fitted.timing is not None and rehearsed_users(data) == len(data.users):
        return False
    old = fitted.data
    # Ids that turn from integers to text fall into another order.
    same_order = (old.users.dtype, old.items.dtype) == (data.users.dtype, data.items.dtype)
    return same_order and abs(data.n_links / _fitted_links(fitted) - 1) <= _MOST_GROWTH


def _is_rehearsal_due(fitted: FittedBalancedWalk, data: Interactions) -> bool:
    growths = (links / _fitted_links(fitted) for links in (fitted.data.n_links, data.n_links))
    before, now = (int(math.log(growth, _GROWTH_BETWEEN_REHEARSALS)) for growth in growths)
    return fitted.timing is not None and now > before


def _renewed_timing(fitted: FittedBalancedWalk, data: Interactions) -> Timing | None:
    return fitted.timing and Timing.with_trends(link_timeline(data))


def _renewed_repeats(fitted: FittedBalancedWalk, data: Interactions) -> Repeats | None:
    old = fitted.repeats
    return old and Repeats.of(purchase_timeline(data), old.coefficients, old.window)


def _spread(values: Array, places: Array, size: int) -> Array:
    """The old nodes' values at their new `places`, and 0 for the new nodes."""
    spread = np.zeros(size, values.dtype)
    spread[places] = values
    return spread


def _with_rows(old: Rows, places: Array, size: int, renewed: Array, rows: Rows) -> sp.csr_array:
    """A square matrix moved to its nodes' new `places`, with the `renewed` rows replaced."""
    has_moved = len(places) and places[-1] >= len(places)
    old = old.spread(places, size)
    lengths = old.lengths
    lengths[renewed] = rows.lengths
    kept_starts = old.indptr[np.append(0, renewed + 1)].tolist()
    kept_stops = old.indptr[np.append(renewed, size)].tolist()
    new_starts = rows.indptr.tolist()
    new_stops = [*new_starts[1:], rows.size]

    def spliced(old_values: Array, new_values: Array) -> Array:
        """Runs of kept rows take turns with renewed rows, so that all is copied only once."""
        kept = (old_values[a:b] for a, b in zip(kept_starts, kept_stops, strict=True))
        new = (new_values[a:b] for a, b in zip(new_starts, new_stops, strict=True))
        return np.concatenate(list(chain.from_iterable(zip(kept, new, strict=True))))

    columns = places.astype(np.uint32)[old.indices.view(np.int32)] if has_moved else old.indices
    indices = spliced(columns, rows.indices)
    return Rows(offsets(lengths), indices, spliced(old.data, rows.data), size).to_csr()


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


def _renewed_layers(
    fitted: FittedBalancedWalk, data: Interactions
) -> tuple[tuple[Layer, Layer], Staleness]:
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

    both = layers.balanced_layers(data, settings.k, settings.penalty, NO_SHARING, users, items)
    return both, Staleness(_fitted_links(fitted), user_changes, item_changes)


def updated(
    fitted: FittedBalancedWalk, data: Interactions, given: dict[str, Any]
) -> FittedBalancedWalk:
    """The state for `data`, which holds the fitted data and more. `given` is as for a fit."""
    settings = fitted.settings
    if _is_rehearsal_due(fitted, data):
        settings, timing, repeats = weigh(data, given | {"penalty": settings.penalty})
        both, staleness = _renewed_layers(fitted, data)
    else:
        with (
            blas_threads(1),
            meanwhile(lambda: _renewed_timing(fitted, data)) as renewed_timing,
            meanwhile(lambda: _renewed_repeats(fitted, data)) as renewed_repeats,
        ):
            both, staleness = _renewed_layers(fitted, data)
            timing = renewed_timing()
            repeats = renewed_repeats()
    return replace(FittedBalancedWalk.of(settings, *both, timing, repeats), staleness=staleness)
