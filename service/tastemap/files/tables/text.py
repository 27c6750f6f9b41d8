"""A text file in any usual encoding, copied as UTF-8 with plain line ends for DuckDB."""

import codecs
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from tastemap.errors import InputError
from tastemap.files.cells import shown

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # any other needs --encoding
BLOCK = 2**18
HEAD_LINES = 200


class TextFile:
    def __init__(self, path: Path, encoding: str | None, sheet: str = "") -> None:
        self.path = path
        self.sheet = sheet  # the title of the workbook's sheet that this is a copy of
        try:
            self.encoding = codecs.lookup(encoding or _encoding_of(path)).name
            with self._open() as file:
                text = file.read(BLOCK) + file.readline(BLOCK)
        except LookupError:
            raise InputError(f"--encoding {shown(encoding)} is not a known encoding") from None
        except UnicodeError as error:
            raise self._undecodable() from error
        if text.count("\0") > 2 + len(text) // 20:
            raise InputError(
                "it is not CSV, JSON, Parquet or a workbook, plain, gzipped or zipped; "
                "if it is text, pass --encoding (such as utf-16-le)"
            )
        self.head = text.encode(errors="replace").decode()
        if not self.head.strip():
            raise InputError("it is empty")

    @property
    def first_lines(self) -> list[str]:
        return [line + "\n" for line in self.head.split("\n", HEAD_LINES)[:HEAD_LINES]]

    def copy_to(self, target: Path, skip: int = 0, edit: Callable[[str], str] = str) -> None:
        """Bytes that cannot be decoded pass through, so that their rows are reported by line."""
        try:
            with self._open() as file, target.open("wb") as copy:
                for _ in islice(file, skip):
                    pass
                while block := file.read(BLOCK) + file.readline(BLOCK):
                    copy.write(edit(block).encode(errors="surrogateescape"))
        except UnicodeError as error:
            raise self._undecodable() from error

    def _open(self) -> TextIO:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return self.path.open(encoding=encoding, errors="surrogateescape")

    def _undecodable(self) -> InputError:
        return InputError(f"it is not valid {self.encoding}; name its encoding with --encoding")


def _encoding_of(path: Path) -> str:
    """Judged on the first block that is not plain ASCII, however far in."""
    with path.open("rb") as file:
        while (block := file.read(BLOCK)) and block.isascii():
            pass
        while len(block) < 2 * BLOCK and not block[-2:].isascii() and (more := file.read(2)):
            block += more  # stop between characters
    # Ids are not prose, so how messy the text looks is no evidence against an encoding.
    matches = from_bytes(block, cp_isolation=ENCODINGS, threshold=float("inf"))
    # The library's own best guess garbles about one short file in 300; this order garbles none.
    readable = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in ENCODINGS if name in readable), "utf_8")
