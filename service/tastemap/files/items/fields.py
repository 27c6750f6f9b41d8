"""The fields of a file of items, and the column names they usually go by."""

from typing import NamedTuple

from tastemap.files.fields import ID_WORDS, ITEM_CODES, ITEM_WORDS, Schema

HANDLE = "(url)?handle"
SKU = "(variant)?sku"
PRICE = ".*price|price.*|cost(peritem)?|msrp"
CODES = f"{SKU}|{ITEM_CODES}"
EXPORTED = ["item_id", "title", "genres", "year", "description", "hidden", "attributes"]

_NAMES = {
    "item_id": (
        "itemid",
        f"({ITEM_WORDS}){ID_WORDS}|sku|iid|id",
        ITEM_CODES,
        f"(?!title)({ITEM_WORDS})|code",
        HANDLE,
    ),
    "title": (
        "title",
        f"({ITEM_WORDS})(name|title)|name",
        "(primary|original|display)(title|name)",
    ),
    "genres": ("genres", "genre", "category|categories|listedin"),
    "year": ("year", "(release|publication|start)year|yearof(release|publication)"),
    "description": ("description", "overview|summary|synopsis|plot|desc"),
    "hidden": ("hidden", "ishidden"),
    "attributes": ("attributes",),
}
ITEMS = Schema(
    # RecBole puts a type after each name, as in `genre:token_seq`.
    names={field: [f"({name})(tokenseq)?" for name in names] for field, names in _NAMES.items()},
    required=("item_id",),
    positions=("item_id", "title", "genres"),
    chosen={},
)


class Name(NamedTuple):
    """A column name that may mean something else, unless another column is there beside it."""

    pattern: str
    beside: str = ".*"
    always: bool = False  # read even where the field has a column of its own


_VARIANTS = r"urlhandle|variant(sku|price)|option1(name|value)"
_STOREFRONT = "regularprice|visibilityincatalog|published"
_FOR_SALE = f"{HANDLE}|{SKU}|{PRICE}"
_ISSUED = "(original|first)?(released?|publication|publish|published|pub|production|air|premiere)"

PRODUCT_KEY = Name(HANDLE, _VARIANTS)  # the same on all of a product's rows
PARENT = Name("parent", _STOREFRONT)  # on a variant's row: its product's SKU, or `id:` and its id
PRODUCT_IDS = (PRODUCT_KEY, Name("id", _STOREFRONT))  # these win over a SKU
INHERITED = "vendor|brands?|tags"  # by a variant, besides the fields
TAXONOMY = "(google)?productcategory|type"  # one path a cell, whose names may hold commas

STAND_INS = {
    "genres": (
        *(Name(name, HANDLE, always=True) for name in ("productcategory", "type", "tags")),
        Name("(genres?|category)l[1-9]", always=True),
        *map(Name, ("productcategor(y|ies)", "producttypes?", "googleproductcategory")),
    ),
    "year": (
        Name(f"{_ISSUED}year|year{_ISSUED}|({ITEM_WORDS})year"),
        Name(f"{_ISSUED}(date|on)|date(of)?{_ISSUED}|released|premiered|aired"),
    ),
    "description": (
        Name(f"({ITEM_WORDS})description|bodyhtml|descriptionhtml"),
        Name("body", HANDLE),
        Name("shortdescription", _STOREFRONT, always=True),
        Name("comment", "ishidden"),
    ),
    "hidden": (
        Name("status|(is)?published|publishedononlinestore|visibilityincatalog", _FOR_SALE),
    ),
}
"""Further columns that feed a field, the surest first."""

HIDING = ("draft", "archived", "unlisted", "unpublished", "private", "hidden")
SHOWING = ("active", "published", "publish", "visible", "catalog", "search")
STATUSES = dict.fromkeys(HIDING, True) | dict.fromkeys(SHOWING, False)
PUBLISHED = dict.fromkeys(("false", "no", "0", "-1", "2"), True)  # -1 is a draft, 2 is pending
PUBLISHED |= dict.fromkeys(("true", "yes", "1"), False) | STATUSES
