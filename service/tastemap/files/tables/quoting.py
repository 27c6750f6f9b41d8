"""Whether a file's quotes wrap cells, or belong to them."""

import mmap
import re
from itertools import islice
from pathlib import Path

OFTEN_UNQUOTED = ("\t", "::")  # so that `"Weird Al" Live` is one title
ENOUGH_CELLS = 10_000  # that open with a quote; a file that quotes every cell is not read twice


def file_uses_quotes(path: Path, separator: str) -> bool:
    """Judged on all of a UTF-8 file, as the one telling row may be its last."""
    if separator not in OFTEN_UNQUOTED or not path.stat().st_size:
        return True
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return uses_quotes(text, separator)


def uses_quotes(text: bytes | mmap.mmap, separator: str) -> bool:
    """Cells that no quoting program would write are weighed against those that only one would."""
    if separator not in OFTEN_UNQUOTED or (first := text.find(b'"')) < 0:
        return True
    opens = rf'"(?:(?<![^\n]")|(?<={separator}")|(?<={separator} "))'
    cells = re.compile(rf'{opens}(?:((?:[^"]++|"")*+)" *(?={separator}|\n|\Z))?'.encode())
    needs_quotes = re.compile(rf'["\n]|{separator}'.encode())
    found = [cell[1] for cell in islice(cells.finditer(text, first), ENOUGH_CELLS)]
    stray = found.count(None)
    needed = sum(bool(cell and needs_quotes.search(cell)) for cell in found)
    if needed >= stray:
        return True
    # `"Heroes"` may be a title, unless most lines have such a cell.
    wrapped = len(found) - stray
    lines = sum(1 for _ in islice(re.finditer(b"\n", text), 2 * wrapped))
    return wrapped > max(stray, lines / 2)
