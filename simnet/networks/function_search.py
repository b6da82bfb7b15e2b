"""The search for nearest users by a similarity that is a plain Python function."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from simnet._engine.pruning import best_entries
from simnet._engine.rows import Links, Rows
from simnet._runtime.blocks import spans
from simnet._typing import Array
from simnet.errors import InputError
from simnet.networks.similarities import SimilarityFunction

# The function may answer with a dense array, so it is asked for about this many pairs at a time.
_PAIRS_PER_CALL = 2**22
_FEWEST_ROWS_PER_CALL = 16


def function_name(function: object) -> str:
    """What to call a user's function in messages and records. A `partial` shows its values."""
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        bound = [
            f"{name}={value!s}" for name, value in function.keywords.items() if np.isscalar(value)
        ]
        return function_name(function.func) + (f"({', '.join(bound)})" if bound else "")
    return str(getattr(function, "__name__", type(function).__name__))


@dataclass(frozen=True)
class FunctionSearch:
    """Does the work of `SimilaritySearch` by calling ``function(rows, everyone)``."""

    links: Links
    function: SimilarityFunction

    def nearest(
        self,
        queries: Rows,
        selves: Array | None = None,
        *,
        k: int | None = None,
        threshold: float | None = None,
        self_loops: bool = False,
    ) -> Rows:
        """Each query's positive similarities, pruned. Newcomers have no `selves`."""
        parts = []
        for rows, similarities in self._blocks(queries):
            is_loop = np.zeros(similarities.size, bool)
            if selves is not None:
                is_loop = similarities.indices == selves[rows].repeat(similarities.lengths)
            to_others = similarities.with_data(np.where(is_loop, 0.0, similarities.data))
            kept = best_entries(to_others, k, threshold, first=None)
            parts.append(similarities.keep(kept | (is_loop & self_loops)))
        return Rows.stack(parts)

    def between(self, queries: Rows, pairs: Rows) -> Array:
        """The similarity of each entry (query, row) of `pairs`."""
        parts = []
        for rows, similarities in self._blocks(queries):
            wanted = pairs.take(rows)
            parts.append(similarities.to_dense()[wanted.row_numbers(), wanted.indices])
        return np.concatenate(parts)

    def _blocks(self, queries: Rows) -> Iterator[tuple[Array, Rows]]:
        height = max(_PAIRS_PER_CALL // self.links.rows.height, _FEWEST_ROWS_PER_CALL)
        for span in spans(queries.height, height):
            rows = np.arange(span.start, span.stop)
            yield rows, self._positive_similarities(queries.take(rows))

    def _positive_similarities(self, queries: Rows) -> Rows:
        everyone = self.links.rows
        name = function_name(self.function)
        # The function gets copies, so that nothing it does can change the data.
        with np.errstate(divide="ignore", invalid="ignore"):
            answer = self.function(queries.to_csr().copy(), everyone.to_csr().copy())
        expected = (queries.height, everyone.height)
        if np.shape(answer) != expected:
            raise InputError(
                f"The similarity {name} gave shape {np.shape(answer)}; expected {expected}: "
                "a row for each of rows, and a column for each of everyone."
            )
        matrix = sp.csr_array(answer, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        similarities = Rows.from_csr(matrix)

        # Most formulas give 0 / 0 for a user with no link, who is simply nobody's neighbour.
        both_have_links = (queries.lengths > 0).repeat(similarities.lengths)
        both_have_links &= (everyone.lengths > 0)[similarities.indices]
        if not np.isfinite(similarities.data[both_have_links]).all():
            raise InputError(f"The similarity {name} gave NaN or infinity. Give 0 for no edge.")
        return similarities.keep(both_have_links & (similarities.data > 0))
