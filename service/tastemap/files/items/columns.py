"""What each column of a file of items is for."""

import re
import shlex
from collections.abc import Mapping

from tastemap.files.fields import Schema, squash
from tastemap.files.items import fields as known
from tastemap.files.items.fields import Name
from tastemap.files.items.text import decoded
from tastemap.files.tables.table import Table

_TYPED = re.compile(r":(token|float)(_seq)?$", re.I)


class ItemColumns:
    """Columns are counted from 0. `sources` has all that feed a field, the surest first."""

    def __init__(self, table: Table, schema: Schema) -> None:
        header = table.header or [""] * table.width
        self.names = [_TYPED.sub("", name) for name in header]
        self.keys = [squash(name) for name in self.names]
        self.sequences = [i for i, name in enumerate(header) if name.lower().endswith(":token_seq")]
        self.sample = table.sample()
        # Tastemap's own CSV holds text as it was stored, so it must come back unchanged.
        self.literal = table.exact or sorted(header) == sorted(known.EXPORTED)

        self.fields = table.assign(self._with_product_id(schema))
        self.id = self.fields["item_id"]
        self.sources = {field: [i] for field, i in self.fields.items() if field != "item_id"}
        self.statuses: dict[int, Mapping[str, bool]] = {}
        for field in known.STAND_INS:
            if field not in schema.chosen and (found := self._stand_ins(field)):
                self.sources[field] = self.sources.get(field, []) + found
                table.facts[field] = ", ".join(map(table.label, self.sources[field]))
        self.year_in_title = (
            "year" not in {*self.sources, *schema.chosen} and "title" in self.fields
        )

        self.sku = self.first(Name(known.SKU))
        self.handle = self.first(known.PRODUCT_KEY)
        if "title" in self.fields and re.fullmatch(known.HANDLE, self.keys[self.id]):
            self.handle = self.id
        self.parent = None if self.sku is None else self.first(known.PARENT)
        self.has_variants = not table.exact and (self.handle, self.parent) != (None, None)
        self.by_product = bool(re.fullmatch(f"{known.HANDLE}|(product)?id", self.keys[self.id]))

        codes = [i for i in self.named(Name(known.CODES)) if i != self.id]
        if codes and "item_id" not in schema.chosen:
            option = shlex.quote(f"item_id={header[codes[0]]}")
            table.notes.append(
                f"Ids come from {table.label(self.id)}. If your orders or ratings name items by "
                f"{table.label(codes[0])}, pass --column {option}."
            )

    def named(self, name: Name) -> list[int]:
        if not any(re.fullmatch(name.beside, key) for key in self.keys):
            return []
        return [i for i, key in enumerate(self.keys) if re.fullmatch(name.pattern, key)]

    def first(self, name: Name) -> int | None:
        return next(iter(self.named(name)), None)

    def sampled(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if row[column]]

    def has_one_genre_a_row(self) -> bool:
        """Most cells, not all: a genre's name may hold a comma."""
        cells = [cell for i in self.sources.get("genres", ())[:1] for cell in self.sampled(i)]
        lists = sum(bool(re.search(r"[|;,\[]", decoded(cell))) for cell in cells)
        return lists < len(cells) / 2

    def _with_product_id(self, schema: Schema) -> Schema:
        if self.named(Name(known.SKU)) and not self.named(Name("itemid")):
            for name in known.PRODUCT_IDS:
                if (column := self.first(name)) is None:
                    continue
                if self.sampled(column) or not self.sample:  # a template leaves its ids empty
                    return schema.choosing({"item_id": str(column + 1)})
        return schema

    def _stand_ins(self, field: str) -> list[int]:
        names = [n for n in known.STAND_INS[field] if n.always or field not in self.fields]
        found = [i for name in names for i in self.named(name)]
        if field == "genres" and field not in self.fields:
            found += [i for i in self.sequences if self.keys[i] in ("class", "tags", "type")]
        found = [i for i in dict.fromkeys(found) if i not in self.fields.values()]
        if field != "hidden":
            return found
        for i in found:
            if "published" not in self.keys[i]:
                self.statuses[i] = known.STATUSES
            elif not any(re.search(r"\d{4}", cell) for cell in self.sampled(i)):  # or it is a date
                self.statuses[i] = known.PUBLISHED
        return list(self.statuses)
