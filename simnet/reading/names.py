"""The usual names of columns."""

from __future__ import annotations

import re

# For each role, names from the surest to the loosest. A name may be followed by "id".
_NAMES = {
    "user": (
        "user uid userid",
        "customer cust member reviewer visitor client username person account profile reader "
        "listener viewer buyer shopper player student subscriber rater benutzer nutzer kunde "
        "utilisateur usuario cliente",
        "session author name",
    ),
    "item": (
        "item iid movie product stockcode sku isbn asin parentasin business film",
        "book song track anime game article venue place location poi video recipe object news "
        "course show app content restaurant artikel produkt produit producto pelicula",
        "artist album",
        "title itemname movietitle moviename productname booktitle songname trackname artistname",
    ),
    "rating": ("rating ratings stars star bookrating overall rate", "score grade vote bewertung"),
    "count": (
        "count counts plays playcount quantity qty listens listencount views clicks purchases "
        "visits checkins frequency freq times units hours playtime menge anzahl",
    ),
    "timestamp": (
        "timestamp unixreviewtime unixtime ts",
        "datetime time date createdat ratedat invoicedate zeitstempel datum fecha",
    ),
    "label": ("title label movietitle itemname productname booktitle", "name description"),
    "other": ("id index price unitprice year age gender country genre genres unnamed0 row",),
}
_RANKS = {
    role: {name: rank for rank, names in enumerate(tiers) for name in names.split()}
    for role, tiers in _NAMES.items()
}
_LAST_WORD = {"rating": 5, "count": 5, "timestamp": 5}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_ID_WORDS = ("id", "ids", "idx", "no", "nr", "number", "code", "key")


def rank(name: object, role: str) -> int | None:
    """How surely a column called `name` plays `role`: 0 is the surest, None is not at all."""
    # RecBole writes a type after each name.
    bare = re.sub(r":(token|float)(_seq)?$|\(.*\)\s*$", "", str(name))
    words = [word.lower() for word in _WORD.findall(bare)]
    joined, ranks = "".join(words), _RANKS[role]
    spellings = [joined]
    if role in ("user", "item"):
        spellings += [joined.removesuffix(word) for word in (*_ID_WORDS, "s")]
        spellings.append(joined.removeprefix("id"))
    for spelling in spellings:
        if spelling in ranks:
            return ranks[spelling]
    if role in _LAST_WORD and words and words[-1] in ranks:
        return _LAST_WORD[role]
    return None


def roles_of(name: object) -> set[str]:
    """Every role that `name` is a usual name for."""
    return {role for role in _NAMES if rank(name, role) is not None}
