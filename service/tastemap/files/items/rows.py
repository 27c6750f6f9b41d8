"""Turns the rows of one table into changes to items."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files import cells
from tastemap.files.fields import Schema
from tastemap.files.items import values
from tastemap.files.items.attributes import attribute_reader, flattened
from tastemap.files.items.columns import ItemColumns
from tastemap.files.items.fields import TAXONOMY
from tastemap.files.items.text import decoded, without_html
from tastemap.files.items.variants import item_rows
from tastemap.files.tables.table import Table
from tastemap.inputs import ItemChange
from tastemap.wording import counted

Reader = Callable[[Any], Any]

_CHANGE = TypeAdapter(ItemChange)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum", re.I)
_NOTES = {
    "entities": ("cell", "Decoded HTML entities, such as &amp;, in {}."),
    "html": ("description", "Turned {} from HTML into plain text."),
    "odd year": ("year", "Left out {} that could not be read, such as {}."),
    "title year": ("item", "Took the year of {} from the title; --column year=none stops that."),
    "status": ("item", "Hid {} marked as draft, archived or unpublished."),
    "many genres": ("item", f"Kept only the first {limits.GENRES_PER_ITEM} genres of {{}}."),
    "unfit": ("value", "Left out {} too long or too nested for an attribute, such as one in {}."),
}


class ItemRows:
    """Each row that holds anything, by its position: the change, or what is wrong with it."""

    def __init__(self, table: Table, schema: Schema) -> None:
        self.table = table
        self.columns = columns = ItemColumns(table, schema)
        self.header = [name or None for name in table.header or ()]
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, Any] = {}
        row = table.record if table.exact else "*"
        self.scanned = table.workspace.store(
            f"""SELECT {table.flaw}::VARCHAR AS flaw, {table.id(columns.id)} AS id,
            {row} FROM {table.source}"""
        )
        self.to_id: Callable[[str], str] = cells.checked_id
        if not table.exact:
            self.to_id = partial(cells.typed_id, drop_point=table.holds_floats(self.scanned, "id"))
        self.readers = [
            (field, column, self._field_reader(field, column))
            for field, sources in columns.sources.items()
            for column in sources
        ]
        self.attributes = self._attribute_readers()
        # Another system's export has columns that its owner cannot easily shorten.
        self.lenient = columns.has_variants or "ishidden" in columns.keys

    def __iter__(self) -> Iterator[tuple[int, ItemChange | str]]:
        for batch in self.table.workspace.stream(item_rows(self.table, self.columns, self.scanned)):
            for position, flaw, item_id, skus, *row in batch:
                try:
                    if change := flaw or self._change(item_id or "", skus, row):
                        yield position, change
                except ValueError as error:
                    yield position, str(error)
        for kind, (noun, note) in _NOTES.items():
            if count := self.counts[kind]:
                example = cells.shown(self.examples.get(kind))
                self.table.notes.append(note.format(counted(count, noun), example))

    def _change(self, item_id: str, skus: list[str] | None, row: list[Any]) -> ItemChange | None:
        table, columns = self.table, self.columns
        if table.exact:
            record = values.from_json(row[0])
            row = list(map(record.get, table.header or ()))
        else:
            row = [cells.tidy(cell) or None if cell else None for cell in row]
            if not any(row) or row == self.header:
                return None

        change = self._fields(item_id, row)
        extra: dict[str, Any] = {}
        for column, name, read in self.attributes:
            if (value := row[column]) is None or (read and (value := read(value)) is None):
                continue
            if type(value) is dict:
                extra |= flattened(name, value)
            else:
                extra[name] = value
        if skus and columns.sku is not None:
            extra[columns.names[columns.sku]] = list(dict.fromkeys(map(cells.tidy, skus)))
        if extra:
            change["attributes"] = extra | change.get("attributes", {})
        if not table.exact and "title" not in change and _TOTAL.fullmatch(change["item_id"]):
            raise ValueError(f"{cells.shown(item_id)} looks like a row of totals, not an item")
        return self._validated(change)

    def _fields(self, item_id: str, row: list[Any]) -> dict[str, Any]:
        """Genres are gathered from all their columns, any status hides, and else the first wins."""
        try:
            change: dict[str, Any] = {"item_id": self.to_id(item_id)}
        except ValueError as error:
            raise ValueError(cells.complaint("item_id", item_id, error)) from None
        for field, column, read in self.readers:
            try:
                if row[column] is None or (value := read(row[column])) is None:
                    continue
            except ValueError as error:
                raise ValueError(cells.complaint(field, row[column], error)) from None
            if field not in change:
                change[field] = value
            elif field == "hidden":
                change[field] |= value
            elif field == "genres":
                kept = change[field][: limits.GENRES_PER_ITEM]
                genres = kept + [genre for genre in value if genre not in kept]
                change[field] = genres[: limits.GENRES_PER_ITEM]
                self.counts["many genres"] += len(genres) > limits.GENRES_PER_ITEM
        if self.columns.statuses and change.get("hidden"):
            self.counts["status"] += 1
        title = self.columns.year_in_title and change.get("title")
        if isinstance(title, str) and (year := values.year_in_title(title)):
            change["year"] = year
            self.counts["title year"] += 1
        return change

    def _field_reader(self, field: str, column: int) -> Reader:
        if field == "year":
            is_year = (
                column == self.columns.fields.get(field) or "year" in self.columns.keys[column]
            )
            return partial(self._year, values.to_year if is_year else values.year_of_date)
        if field == "genres":
            return self._genres_reader(column)
        if statuses := self.columns.statuses.get(column):
            return lambda value: statuses.get(str(value).lower().removesuffix(".0"))
        if field in ("title", "description") and not self.columns.literal:
            return self._decoded if field == "title" else self._description
        return values.FIELD_READERS[field]

    def _genres_reader(self, column: int) -> Reader:
        columns = self.columns
        separate: Callable[[str], list[str]] = values.split_paths
        if column in columns.sequences and not any("," in c for c in columns.sampled(column)):
            separate = str.split
        elif column != columns.fields.get("genres") and re.fullmatch(
            TAXONOMY, columns.keys[column]
        ):
            separate = values.path_steps
        elif columns.literal and not self.table.exact:
            separate = values.split
        read = partial(values.to_genres, separate=separate, literal=columns.literal)
        cached = lru_cache(4096)(read)  # a catalogue has far fewer sets of genres than items

        def genres(value: Any) -> Any:
            if not columns.literal:
                self._decoded(value)  # for the count
            return cached(value) if type(value) is str else read(value)

        return genres

    def _attribute_readers(self) -> list[tuple[int, str, Reader | None]]:
        table, columns = self.table, self.columns
        used = {*columns.fields.values(), *columns.sources.get("description", ())}
        others = [i for i in range(table.width) if i not in used]
        names = {i: columns.names[i] for i in others if columns.names[i]}
        if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
            raise InputError(f"two columns are named {cells.shown(repeated[0])}; rename one")
        if names:
            table.facts["attribute columns"] = ", ".join(map(table.label, names))
        if ignored := [i for i in others if i not in names]:
            table.facts["ignored columns"] = ", ".join(map(table.label, ignored))
        if table.exact:
            return [(i, name, None) for i, name in names.items()]
        read = partial(attribute_reader, table, columns, self.scanned)
        as_text = None if columns.literal else self._decoded
        return [(i, name, read(i) or as_text) for i, name in names.items()]

    def _count(self, kind: str, example: Any) -> None:
        self.counts[kind] += 1
        self.examples.setdefault(kind, example)

    def _decoded(self, text: str) -> str:
        if "&" not in text:
            return text
        plain = decoded(text)
        self.counts["entities"] += plain != text
        return plain

    def _description(self, text: str) -> str | None:
        if self.columns.parent is not None:
            text = text.replace("\\n", "\n")  # these exports spell their line breaks out
        plain = without_html(text)
        if plain != text:
            self.counts["html"] += 1
        return plain or None

    def _year(self, read: Reader, value: Any) -> Any:
        try:
            return read(value)
        except ValueError:
            self._count("odd year", value)
            return None

    def _validated(self, change: dict[str, Any]) -> ItemChange:
        try:
            return _CHANGE.validate_python(change)
        except ValidationError as error:
            faults = error.errors()
        places = (fault["loc"] for fault in faults)
        unfit = {place[1] for place in places if place[0] == "attributes" and len(place) > 1}
        if self.lenient and (names := [n for n in change.get("attributes", ()) if n in unfit]):
            for name in names:
                del change["attributes"][name]
                self._count("unfit", name)
            return self._validated(change)
        first = faults[0]
        field = ".".join(str(part)[:40] for part in first["loc"][:2])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_type" and field.startswith("attributes."):
            cause = "an attribute is text, a finite number, a flag or a short list of them"
        raise ValueError(f"{field} {cells.shown(first['input'])} is refused: {cause}")
