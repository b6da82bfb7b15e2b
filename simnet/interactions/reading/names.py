"""The usual names of columns."""

from __future__ import annotations

import re
import unicodedata

# For each role, names from the surest to the loosest. A name may be followed by "id".
_NAMES = {
    "user": (
        "user uid userid",
        "customer cust member reviewer visitor client username person account profile reader "
        "listener viewer buyer shopper player student subscriber rater benutzer nutzer kunde "
        "household utilisateur usuario cliente",
        "email emailaddress",
        "session author",
        "kunden klant",
        "customeremail billingemail",
    ),
    "item": (
        "item iid movie product stockcode sku isbn asin parentasin business film",
        "book song track anime game article venue place location poi video recipe object news "
        "course show app content restaurant artikel produkt produit producto pelicula",
        "artist album",
        "title itemname movietitle moviename productname booktitle songname trackname artistname",
        "articulo articolo prodotto",
    ),
    "rating": (
        "rating ratings stars star bookrating overall rate",
        "score grade vote bewertung liked like preference feedback",
    ),
    "count": (
        "count counts plays playcount quantity qty listens listencount views clicks purchases "
        "visits checkins frequency freq times units hours playtime menge anzahl",
        "aantal quantite cantidad quantita",
    ),
    "timestamp": (
        "timestamp unixreviewtime unixtime ts",
        "datetime time date createdat ratedat invoicedate zeitstempel datum fecha",
        "bestelldatum belegdatum rechnungsdatum",
    ),
    "label": (
        "title label movietitle itemname productname booktitle",
        "lineitemname producttitle",
        "name description",
        "bezeichnung artikelbezeichnung artikelname omschrijving designation "
        "libelle descripcion descrizione",
    ),
    "event": (
        "event eventtype eventname action actiontype behavior behaviortype behaviour "
        "behaviourtype interactiontype activitytype verdict reaction",
    ),
    "other": ("id index price unitprice year age gender country genre genres unnamed0 row",),
}
_RANKS = {
    role: {name: rank for rank, names in enumerate(tiers) for name in names.split()}
    for role, tiers in _NAMES.items()
}
# Words that give a longer name its role, such as "Lineitem sku" or "played_at".
_LAST_WORDS = {role: set(_RANKS[role]) for role in ("rating", "count", "timestamp")}
_LAST_WORDS |= {"item": {"sku", "isbn", "asin"}, "timestamp": _LAST_WORDS["timestamp"] | {"at"}}
_LAST_WORDS["other"] = {"id", "no", "nr"}
_FIRST_WORDS = {"count": {"qty", "quantity", "times", "num", "count"}}
BY_ONE_WORD = 9
# Names of this rank, such as "author", often mean something else.
LOOSE_RANK = 3
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_ID_WORDS = ("id", "ids", "idx", "no", "nr", "number", "code", "key", "nummer")
_ID_WORDS_IN_FRONT = ("id", "code", "codigo", "codice", "numero")
_ORDER_NAMES = (
    "order invoice receipt transaction ticket bon beleg bestell bestellung rechnungs commande "
    "facture pedido ordine"
)


def without_type(name: object) -> str:
    """A name without the type that some files write after it, as in ``age:float``."""
    return re.sub(r"(?<=\w):(token|float|int|str)\w*$", "", str(name))


def words_of(name: object) -> list[str]:
    """The words of a name in lower case, without accents, a type or a remark in brackets."""
    bare = re.sub(r"\(.*\)\s*$", "", without_type(name))
    bare = re.sub("^[Nn][\xb0\xba]", "numero ", bare)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", bare))
    return [word.lower() for word in _WORD.findall(bare)]


def _without_id_words(joined: str) -> list[str]:
    """What a name such as ``customernumber`` or ``codeclient`` may be the id of."""
    stems = [joined.removesuffix(word) for word in _ID_WORDS]
    return stems + [joined.removeprefix(word) for word in _ID_WORDS_IN_FRONT]


def names_orders(name: object) -> bool:
    """Whether `name` is a usual name for the numbers of orders or receipts."""
    return not set(_ORDER_NAMES.split()).isdisjoint(_without_id_words("".join(words_of(name))))


def rank(name: object, role: str) -> int | None:
    """How surely a column called `name` plays `role`: 0 is the surest, None is not at all."""
    words = words_of(name)
    joined = "".join(words).removesuffix("list")
    ranks = _RANKS[role]
    spellings = [joined]
    if role in ("user", "item"):
        spellings += [*_without_id_words(joined), joined.removesuffix("s")]
    for spelling in spellings:
        if spelling in ranks:
            return ranks[spelling]
    if words and (words[-1] in _LAST_WORDS.get(role, ()) or words[0] in _FIRST_WORDS.get(role, ())):
        return BY_ONE_WORD
    return None


def roles_of(name: object) -> set[str]:
    """Every role that `name` is a usual name for."""
    return {role for role in _NAMES if rank(name, role) is not None}
