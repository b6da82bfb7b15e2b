"""What every section of a report starts from, and how it words its numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass

import pandas as pd

from simnet.analysis.attribute_values import Attribute
from simnet.analysis.shuffles import Shuffles
from simnet.interactions.data import Interactions
from simnet.networks.network import Network

SEEDS = 10


@dataclass(frozen=True)
class Study:
    """One network and its data.

    Attributes
    ----------
    weighted
        The network, with the data's attributes.
    network
        The same, with every edge counting 1.
    communities
        The table of `summarize_communities`, from `SEEDS` searches.
    layout
        Each node's ``community``, ``x`` and ``y``.
    attributes
        Activity first, then the others.
    level
        The level of significance of every test.
    shuffles, table_shuffles
        For single tests, and for tables of them.
    """

    data: Interactions
    weighted: Network
    network: Network
    kind: str
    communities: pd.DataFrame
    layout: pd.DataFrame
    attributes: list[Attribute]
    level: float
    resolution: float
    shuffles: Shuffles
    table_shuffles: Shuffles

    @property
    def seed(self) -> int:
        return self.shuffles.seed

    @property
    def nodes(self) -> str:
        """What the nodes are called."""
        return f"{self.kind}s"

    @property
    def shared(self) -> str:
        """What two nodes have in common."""
        return "items" if self.kind == "user" else "fans"

    @property
    def activity(self) -> str:
        """What a node's number of links is called."""
        return "activity" if self.kind == "user" else "popularity"

    @property
    def activity_defined(self) -> str:
        if self.kind == "user":
            return "A user's activity is the number of items that they like."
        return "An item's popularity is the number of users who like it."

    def called(self, attribute: str) -> str:
        """An attribute's name in a sentence."""
        return self.activity if attribute == self.attributes[0].name else attribute


def counted(count: int, one: str, several: str | None = None) -> str:
    """Such as "1 user" or "2,000 users"."""
    return f"{count:,} {one if count == 1 else several or f'{one}s'}"


def percent(share: float) -> str:
    """A share in whole percent, or with the digits to tell it from none and from all."""
    for decimals in range(5):
        rounded = round(100 * share, decimals)
        if share in (0, 1) or 0 < rounded < 100:
            return f"{rounded:.{decimals}f}%"
    return "under 0.0001%" if share < 0.5 else "over 99.9999%"


def coefficient(value: float, decimals: int = 2) -> str:
    """To so many decimals, and never "-0.00"."""
    return f"{round(value, decimals) + 0:.{decimals}f}"


def amounts(first: float, *others: float) -> list[str]:
    """Means to three digits, or as many as tell the `first` from the others. Years get no comma."""
    largest = max(map(abs, (first, *others)))
    whole_digits = math.floor(math.log10(largest)) + 1 if largest else 1
    comma = "," if whole_digits > 4 else ""
    for digits in range(3, 16):
        style = f"{comma}.{max(digits - whole_digits, 0)}f"
        texts = [format(value, style) for value in (first, *others)]
        if texts[0] not in texts[1:]:
            break
    return texts


def listed(words: list[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
