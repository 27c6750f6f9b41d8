"""Tables whose values carry their own types: JSON, JSON Lines and Parquet."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import duckdb

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.cells import WRONG_TYPE
from tastemap.files.fields import Schema
from tastemap.files.options import ReadOptions
from tastemap.files.tables.table import Table, picked
from tastemap.files.tables.text import BLOCK, TextFile
from tastemap.files.workspace import Workspace, literal, path_literal

_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_STARTS_AS_JSON = re.compile(r"""\s*(\{\s*["'}]|\[\s*[\[{\]])""")
_OBJECT_PER_LINE = re.compile(r"\A\s*\{.*\}[ \t]*$|\A.*\n\{.*\}[ \t]*$(?!\s*[,\]])", re.MULTILINE)
_LISTS = ("items", "line_items", "products")  # of an event's or an order's items
_NESTED = ("ecommerce", "customer")


def is_json(name: str, file: TextFile) -> bool:
    return bool(_JSON_NAME.search(name) or _STARTS_AS_JSON.match(file.head))


def _float_as_id(number: str, text: str) -> str:
    """Tools turn an id column into floats as soon as one value is missing."""
    return f"""CASE WHEN {number} = trunc({number}) AND abs({number}) < 2 ** 53
        THEN {number}::BIGINT::VARCHAR ELSE {text} || {literal(WRONG_TYPE)} END"""


class JsonTable(Table):
    record = "json"
    _records: str | None = None  # a table, once each element of a record's list is a row
    flaw = "CASE WHEN json IS NULL OR json NOT LIKE '{%' THEN 'is not a valid JSON object' END"

    def __init__(
        self, name: str, file: TextFile, schema: Schema, workspace: Workspace, options: ReadOptions
    ) -> None:
        super().__init__(name, workspace, options)
        self.path = workspace.new_path()
        file.copy_to(self.path)
        is_array = file.head.lstrip().startswith("[")
        by_line = not is_array and bool(_OBJECT_PER_LINE.search(file.head))
        if is_array and not self._tail().endswith(b"]"):  # DuckDB lets this pass
            raise InputError("it is not valid JSON: the array is not closed, as if cut short")
        self.unit = "line" if by_line else "record"
        self.facts = {"format": "JSON Lines" if by_line else "JSON", "encoding": file.encoding}
        layout = "newline_delimited" if by_line else "array" if is_array else "unstructured"
        try:
            self.source = workspace.store(
                f"""SELECT json FROM read_json_objects({path_literal(self.path)},
                format = '{layout}', ignore_errors = {by_line}, compression = 'uncompressed',
                hive_partitioning = false, maximum_object_size = {limits.JSON_VALUE_BYTES})"""
            )
        except duckdb.InvalidInputException as error:
            cause = re.sub(r'^.*?Error: | in file ".*?"', "", str(error).splitlines()[0])
            raise InputError(f"it is not valid JSON: {cause.strip()}") from error
        self._unwrap(schema)
        self.keys: list[tuple[str, ...]] = [
            (key,) for key in self._keys_at("")
        ]  # each a path into the record
        if "order_id" in schema.names:
            self._open_lines()
        self.header, self.width = [".".join(path) for path in self.keys], len(self.keys)
        if not self.keys and workspace.rows(f"FROM {self.source} LIMIT 1"):
            raise InputError('it holds no valid JSON object such as {"item_id": "1"}')

    def _tail(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - BLOCK))
            return file.read().rstrip()

    def _unwrap(self, schema: Schema) -> None:
        """`{"items": [{...}, ...]}`, as an API answers, stands for its one list."""
        if self.workspace.row(f"SELECT count(*) FROM {self.source}") != (1,):
            return
        entries = f"{self.source}, json_each(json) AS entry"
        scalars = self.workspace.rows(
            f"SELECT key FROM {entries} WHERE type NOT IN ('ARRAY', 'OBJECT')"
        )
        if schema.fields_in([key for (key,) in scalars]) & {*schema.required, *schema.one_of}:
            return  # one record that happens to hold a list
        lists = f"{entries} WHERE json_type(value, '$[0]') = 'OBJECT'"
        if self.workspace.row(f"SELECT count(*) FROM {lists}") == (1,):
            self.source = self.workspace.store(
                f"SELECT unnest(json_extract(value, '$[*]')) AS json FROM {lists}"
            )
            self.unit, self.facts["format"] = "record", "JSON"

    def _keys_at(self, pointer: str) -> list[str]:
        keys = f"json_keys(json, {literal(pointer)})" if pointer else "json_keys(json)"
        found = self.workspace.rows(
            f"""SELECT key FROM (SELECT rowid AS n, unnest({keys}) AS key FROM {self.source})
            GROUP BY key ORDER BY min(n), key LIMIT {limits.FILE_COLUMNS + 1}"""
        )
        return [key for (key,) in found]

    def _open_lines(self) -> None:
        """An event or an order that lists its items becomes one row for each of them."""
        names = [name for name, *_ in self.keys]
        nested = [name for name in names if name in _NESTED]
        lists = [
            name
            for name in names
            if name in _LISTS
            and self.workspace.rows(
                f"FROM {self.source} WHERE json_type(json, '/{name}') = 'ARRAY' LIMIT 1"
            )
        ]
        for name in lists[:1]:
            elements = f"json_extract(json, '$.{name}[*]')"
            self.source = self._records = self.workspace.store(
                f"""SELECT record, CASE WHEN element IS NULL THEN json
                    ELSE json_merge_patch(json, json_object('{name}', element)) END AS json
                FROM (SELECT rowid AS record, json, unnest(CASE WHEN len({elements}) > 0
                    THEN {elements} ELSE [NULL] END) AS element FROM {self.source})"""
            )
        for name in lists[:1] + nested:
            if inner := self._keys_at(f"/{name}"):
                self.keys.remove((name,))
                self.keys += [(name, key) for key in inner]

    def _pointer(self, column: int) -> str:
        steps = (key.replace("~", "~0").replace("/", "~1") for key in self.keys[column])
        return literal("/" + "/".join(steps))

    def text(self, column: int) -> str:
        return f"json_extract_string(json, {self._pointer(column)})"

    def id(self, column: int) -> str:
        text = self.text(column)
        return f"""CASE WHEN json_type(json, {self._pointer(column)}) = 'VARCHAR'
            OR regexp_full_match({text}, '-?\\d+') THEN {text}
            ELSE {_float_as_id(f"try_cast({text} AS DOUBLE)", text)} END"""

    def places(self, rows: Sequence[int]) -> list[int]:
        if self._records:
            query = f"SELECT record FROM {self._records} WHERE rowid = "
            rows = [self.workspace.row(f"{query}{row}")[0] for row in rows]
        if self.unit != "line" or not rows:
            return super().places(rows)
        with self.path.open("rb") as file:
            lines = picked((n for n, line in enumerate(file, 1) if line.strip()), rows)
        line_of = dict(zip(sorted(set(rows)), lines, strict=False))
        return [line_of[row] for row in rows if row in line_of]


class ParquetTable(Table):
    record = "to_json(parquet_row)"

    def __init__(self, name: str, path: Path, workspace: Workspace, options: ReadOptions) -> None:
        super().__init__(name, workspace, options)
        copy = shutil.copyfile(path, workspace.new_path())
        self.source = f"""read_parquet({path_literal(copy)}, hive_partitioning = false,
            binary_as_string = true) AS parquet_row"""
        self.columns = [column[:2] for column in workspace.rows(f"DESCRIBE FROM {self.source}")]
        self.header, self.width = [name for name, _ in self.columns], len(self.columns)
        self.facts = {"format": "Parquet"}

    def text(self, column: int) -> str:
        zoned = self.columns[column][1] == "TIMESTAMP WITH TIME ZONE"
        value = f"#{column + 1}"
        return f"make_timestamp(epoch_us({value}))::VARCHAR" if zoned else f"{value}::VARCHAR"

    def id(self, column: int) -> str:
        kind, text = self.columns[column][1], self.text(column)
        if re.fullmatch(r"VARCHAR|UUID|\w*INT(EGER)?|DECIMAL\(\d+,0\)", kind):
            return text
        return _float_as_id(f"try_cast({text} AS DOUBLE)", text)
