"""A shop's file has a row for each variant and image. This SQL gives a row for each item."""

from tastemap.files.cells import PADDING
from tastemap.files.items import fields as known
from tastemap.files.items.columns import ItemColumns
from tastemap.files.items.fields import Name
from tastemap.files.tables.table import Table
from tastemap.files.workspace import literal
from tastemap.wording import counted


def item_rows(table: Table, columns: ItemColumns, scanned: str) -> str:
    """SQL for each item's position, flaw, id, variants' SKUs and cells."""
    if not columns.has_variants:
        return f"SELECT rowid, flaw, id, NULL, * EXCLUDE (flaw, id) FROM {scanned}"
    links = table.workspace.store(_links(columns, scanned))
    rows = f"{scanned} AS own JOIN {links} ON n = own.rowid"
    select = _products if columns.by_product else _variants
    return f"{select(table, columns, scanned, rows)} ORDER BY own.rowid"


def _cell(column: int | None, row: str = "own") -> str:
    return "NULL::VARCHAR" if column is None else f"nullif(trim({row}.c{column}), '')"


def _code(column: int | None) -> str:
    """Without the quote that keeps a spreadsheet from taking `'0123` for a number."""
    return rf"regexp_replace({_cell(column)}, '^''(\d+)$', '\1')"


def _key(column: int | None) -> str:
    """Spelled as the id that it stands for would be."""
    text = f"trim(nfc_normalize({_code(column)}), {literal(PADDING + chr(0xA0))})"
    return rf"nullif(regexp_replace({text}, '^(\d+)\.0$', '\1'), '')"


def _links(columns: ItemColumns, scanned: str) -> str:
    """SQL for each row `n` and its `product`: the product's own row, which may be the same."""
    if columns.handle is not None:
        reference = _key(columns.handle)
        untitled = f"{_cell(columns.fields.get('title'))} IS NULL"
        products = f"""SELECT {reference} AS key, arg_min(rowid, ({untitled}, rowid)) AS first
            FROM {scanned} AS own GROUP BY key"""
    else:
        reference = _key(columns.parent)
        keys = f"[{_key(columns.sku)}, 'id:' || {_key(columns.first(Name('id')))}]"
        products = f"""SELECT key, min(n) AS first FROM (SELECT unnest({keys}) AS key, rowid AS n
            FROM {scanned} AS own WHERE {reference} IS NULL) GROUP BY key"""
    return f"""SELECT own.rowid AS n, coalesce(first, own.rowid) AS product
        FROM {scanned} AS own LEFT JOIN ({products}) ON key = {reference}"""


def _products(table: Table, columns: ItemColumns, scanned: str, rows: str) -> str:
    """Each product's own row. If that has no price, it takes the first variant's."""
    merged, products = table.workspace.row(
        f"SELECT count(*), count(DISTINCT product) FROM {rows} WHERE n != product"
    )
    if merged:
        table.notes.append(
            f"Merged {counted(merged, 'row')} of variants or images into "
            f"{counted(products, 'product')}."
        )
    prices = columns.named(Name(known.PRICE))
    priced = " OR ".join(f"{_cell(i)} NOT NULL" for i in prices) or "false"
    sku = _code(columns.sku)
    cells = ", ".join(f"{'priced' if i in prices else 'own'}.c{i}" for i in range(table.width))
    return f"""SELECT own.rowid, own.flaw, own.id, skus, {cells} FROM (
            SELECT product, list({sku} ORDER BY n) FILTER ({sku} NOT NULL) AS skus,
            arg_min(n, (n != product, n)) FILTER ({priced}) AS priced_row
            FROM {rows} GROUP BY product
        ) JOIN {scanned} AS own ON own.rowid = product
        JOIN {scanned} AS priced ON priced.rowid = coalesce(priced_row, product)"""


def _variants(table: Table, columns: ItemColumns, scanned: str, rows: str) -> str:
    """Each row that has an id, with what it lacks taken from its product's row."""
    item_id, title = _code(columns.id), _cell(columns.fields.get("title"))
    (left_out,) = table.workspace.row(
        f"""SELECT count(*) FROM {rows}
        WHERE {item_id} IS NULL AND (n != product OR {title} NOT NULL)"""
    )
    if left_out:
        table.notes.append(
            f"Left out {counted(left_out, 'row')} with no {table.label(columns.id)}, "
            "such as those of images."
        )
    cells = [f"own.c{i}" for i in range(table.width)]
    for sources in (*columns.sources.values(), columns.named(Name(known.INHERITED))):
        for i in sources:
            cells[i] = f"coalesce({_cell(i)}, parent.c{i})"
    for i, statuses in columns.statuses.items():  # a hidden product hides all of its variants
        hiding = ", ".join(literal(status) for status, hides in statuses.items() if hides)
        cells[i] = f"if(lower(trim(parent.c{i}, ' ''')) IN ({hiding}), parent.c{i}, {cells[i]})"
    return f"""SELECT own.rowid, own.flaw, {item_id}, NULL, {", ".join(cells)} FROM {rows}
        JOIN {scanned} AS parent ON parent.rowid = product WHERE {item_id} NOT NULL"""
