"""Writes a file, reads it, and gives its rows as plain values."""

import io
import math

import openpyxl

from tastemap.files.items.reading import read_items
from tastemap.files.options import ReadOptions
from tastemap.files.ratings import read_ratings
from tastemap.records import NO_TIME, from_microseconds


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def rows_of(source):
    return [
        (
            source.user_ids[user],
            source.item_ids[item],
            None if math.isnan(value) else float(value),
            None if time == NO_TIME else from_microseconds(int(time)).isoformat()[:-6],
        )
        for batch in source.batches()
        for user, item, value, time in zip(
            batch.users, batch.items, batch.values, batch.times, strict=True
        )
    ]


def changes_of(source):
    return [change for batch in source.batches() for change in batch]


def ratings_in(*paths, **options):
    with read_ratings(paths, ReadOptions(**options)) as source:
        rows = rows_of(source)
        assert len(source) == len(rows)
        assert source.user_ids == sorted({row[0] for row in rows})
        assert source.item_ids == sorted({row[1] for row in rows})
        return rows


def items_in(*paths, **options):
    with read_items(paths, ReadOptions(**options)) as source:
        changes = changes_of(source)
        assert len(source) == len(changes)
        return changes
