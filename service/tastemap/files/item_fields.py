"""The fields of a file of items, and the column names they usually go by."""

from tastemap.files.fields import ID_WORDS, ITEM_CODES, ITEM_WORDS, Schema

ITEMS = Schema(
    names={
        "item_id": (
            "itemid",
            f"({ITEM_WORDS}){ID_WORDS}|{ITEM_CODES}|id",
            f"(?!title)({ITEM_WORDS})|code",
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
    },
    required=("item_id",),
    positions=("item_id", "title", "genres"),
    chosen={},
)
