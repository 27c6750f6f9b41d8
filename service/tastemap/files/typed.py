"""Tables whose values carry their own types: JSON, JSON Lines and Parquet."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import duckdb

from tastemap.errors import InputError
from tastemap.files.options import ReadOptions
from tastemap.files.table import COLUMNS, Table
from tastemap.files.text import TextFile
from tastemap.files.workspace import Workspace, literal, path_literal

OBJECT_BYTES = 64 * 2**20  # one JSON value; an array or JSON Lines may hold any number
_STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_OBJECT_ON_ONE_LINE = re.compile(r"\s*\{.*\}[ \t]*(\n|$)")


def is_json(name: str, file: TextFile) -> bool:
    return bool(re.search(r"json$", name, re.I) and file.head.lstrip()[0] in "[{") or bool(
        _STARTS_AS_JSON.match(file.head) or _is_named_lines(name)
    )


def _is_named_lines(name: str) -> bool:
    return bool(re.search(r"\.(jsonl|ndjson)(\.gz)?$", name, re.I))


def _float_as_id(number: str, text: str) -> str:
    """Tools turn an id column into floats as soon as one value is missing."""
    return f"""CASE WHEN {number} = trunc({number}) AND abs({number}) < 2 ** 53
        THEN {number}::BIGINT::VARCHAR ELSE {text} || chr(0) END"""


class JsonTable(Table):
    record = "json"
    flaw = "CASE WHEN json IS NULL OR json NOT LIKE '{%' THEN 'is not a valid JSON object' END"

    def __init__(self, name: str, file: TextFile, workspace: Workspace, options: ReadOptions):
        super().__init__(name, workspace, options)
        self.path = workspace.new_path()
        file.copy_to(self.path)
        is_array = file.head.lstrip().startswith("[")
        by_line = not is_array and bool(
            _is_named_lines(name) or _OBJECT_ON_ONE_LINE.match(file.head)
        )
        self.unit = "line" if by_line else "record"
        self.facts = {"format": "JSON Lines" if by_line else "JSON", "encoding": file.encoding}
        layout = "newline_delimited" if by_line else "array" if is_array else "unstructured"
        try:
            self.source = workspace.store(
                f"""SELECT json FROM read_json_objects({path_literal(self.path)},
                format = '{layout}', ignore_errors = {by_line}, compression = 'uncompressed',
                hive_partitioning = false, maximum_object_size = {OBJECT_BYTES})"""
            )
        except duckdb.InvalidInputException as error:
            cause = re.sub(r'^.*?Error: | in file ".*?"', "", str(error).splitlines()[0])
            raise InputError(f"it is not valid JSON: {cause}") from error
        self._unwrap()
        keys = workspace.rows(
            f"""SELECT key FROM (SELECT rowid AS n, unnest(json_keys(json)) AS key
            FROM {self.source}) GROUP BY key ORDER BY min(n), key LIMIT {COLUMNS + 1}"""
        )
        self.keys: list[str] = [key for (key,) in keys]
        self.header, self.width = self.keys, len(keys)
        if not keys and workspace.rows(f"FROM {self.source} LIMIT 1"):
            raise InputError('it holds no valid JSON object such as {"item_id": "1"}')

    def _unwrap(self) -> None:
        """`{"items": [{...}, ...]}`, as an API answers, stands for its one list."""
        if self.workspace.row(f"SELECT count(*) FROM {self.source}") != (1,):
            return
        lists = f"""SELECT value FROM (SELECT unnest(json_extract(json, '$.*')) AS value
            FROM {self.source}) WHERE json_type(value, '$[0]') = 'OBJECT'"""
        if self.workspace.row(f"SELECT count(*) FROM ({lists})") == (1,):
            self.source = self.workspace.store(
                f"SELECT unnest(json_extract(value, '$[*]')) AS json FROM ({lists})"
            )
            self.unit, self.facts["format"] = "record", "JSON"

    def _pointer(self, column: int) -> str:
        return literal("/" + self.keys[column].replace("~", "~0").replace("/", "~1"))

    def text(self, column: int) -> str:
        return f"json_extract_string(json, {self._pointer(column)})"

    def id(self, column: int) -> str:
        text = self.text(column)
        return f"""CASE WHEN json_type(json, {self._pointer(column)}) = 'VARCHAR'
            OR regexp_full_match({text}, '-?\\d+') THEN {text}
            ELSE {_float_as_id(f"try_cast({text} AS DOUBLE)", text)} END"""

    def places(self, rows: Sequence[int]) -> list[int]:
        if self.unit != "line" or not rows:
            return super().places(rows)
        with self.path.open("rb") as file:
            filled = (number for number, line in enumerate(file, 1) if line.strip())
            numbered = zip(range(rows[-1] + 1), filled, strict=False)
            return [number for row, number in numbered if row in rows]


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
