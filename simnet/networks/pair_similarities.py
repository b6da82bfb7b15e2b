"""The similarities of chosen pairs, without the network around them."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from simnet._engine.formula import Formula
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.rule import NetworkRule


class PairSimilarities:
    """The mean similarity of `pairs`, a square array with an entry for each pair, one way round."""

    def __init__(
        self, data: Interactions, kind: str, rule: NetworkRule, pairs: sp.csr_array
    ) -> None:
        builder = NetworkBuilder(data, kind, rule)
        if not (isinstance(builder.formula, Formula) and builder.formula.symmetric):
            pairs = (pairs + pairs.T).tocsr()
        self._links = builder.links.rows
        self._search = builder.search
        self._firsts = np.flatnonzero(np.diff(pairs.indptr))
        self._pairs = Rows.from_csr(pairs[self._firsts], ones=True)

    def mean(self, donor: Array) -> float:
        """The mean, when each member u has the links of ``donor[u]``."""
        seconds = donor[self._pairs.indices].astype(np.uint32)
        queries = self._links.take(donor[self._firsts])
        return float(self._search.between(queries, self._pairs._replace(indices=seconds)).mean())

    def means(self, donors: Array) -> Array:
        """The `mean` for each column of `donors`."""
        return np.array([self.mean(donor) for donor in np.ascontiguousarray(donors.T)])
