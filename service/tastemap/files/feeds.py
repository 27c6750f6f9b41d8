"""RSS and Atom product feeds, such as Google Merchant's. All other markup is refused."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import orjson

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.cells import shown
from tastemap.files.fields import Schema
from tastemap.files.options import ReadOptions
from tastemap.files.reshaped import ReshapedTable, Row
from tastemap.files.text import BLOCK, TextFile
from tastemap.files.workspace import Workspace

ENTRIES = {"rss": "item", "RDF": "item", "feed": "entry"}  # by the root element
PROSE = ("title", "description", "summary", "content")  # whose child elements are formatting
GOOGLE = "base.google.com"
ADVICE = "save it as CSV, JSON or xlsx"

_PROLOGUE = re.compile(r'\s*<!--|(?:[^"\n]*\n){0,20}?\s*<(\?xml|!doctype|html[\s>])', re.I)
_OPENING_TAG = re.compile(r"\s*<[^\W\d][\w:.-]*(\s[^<>]*)?/?>(?![,;|:]|\t[^\t\n]*\n)")
_HTML = re.compile(r"<(!doctype html|html|body|table|div)\b", re.I)
_ENCODING = re.compile(r"""\s*<\?xml[^>]*encoding=["'](?!utf)([\w.-]+)""", re.I)


def is_markup(file: TextFile) -> bool:
    """A header such as `<user>,<item>` is not."""
    head = file.head
    closes = _OPENING_TAG.match(head) and ("</" in head or "/>" in head)
    return bool(closes or _PROLOGUE.match(head[:4096]))


class FeedTable(ReshapedTable):
    """A row for each entry, and a column for each element's name without its prefix."""

    def __init__(
        self, name: str, file: TextFile, schema: Schema, workspace: Workspace, options: ReadOptions
    ) -> None:
        super().__init__(name, workspace, options)
        if (html := _HTML.search(file.head[:4096])) and not re.search(
            "<(rss|feed|rdf)", file.head[: html.start()]
        ):
            raise InputError(f"it is HTML, which is not read; {ADVICE}")
        if "user_id" in schema.names:
            raise InputError(
                f"it is XML, which is read only as a product feed by `tastemap import items`; {ADVICE}"
            )
        if not options.encoding and (declared := _ENCODING.match(file.head)):
            file = TextFile(file.path, declared[1])
        file.copy_to(copy := workspace.new_path())
        self.facts = {"format": "XML feed", "encoding": file.encoding}

        # Spooled, because the columns are known only after the last entry.
        repeats: dict[str, bool] = {}
        with (spool := workspace.new_path()).open("wb") as entries:
            for line, entry in _Parser().entries(copy):
                values = _values(entry)
                repeats |= {key: repeats.get(key) or len(values[key]) > 1 for key in values}
                if len(repeats) > limits.FILE_COLUMNS:
                    raise InputError(f"it has more than {limits.FILE_COLUMNS:,} kinds of element")
                entries.write(orjson.dumps([line, values]) + b"\n")
        if not repeats:
            raise InputError("it is an XML feed with no <item> or <entry> that holds anything")
        self.fill(list(repeats), _rows(spool, repeats))
        self.source = f"(SELECT * EXCLUDE (place, flaw) FROM {self.stored})"


def _rows(spool: Path, repeats: dict[str, bool]) -> Iterator[Row]:
    """An element that any entry repeats is a list in all of them."""
    with spool.open("rb") as entries:
        for line, values in map(orjson.loads, entries):
            cells = {
                key: orjson.dumps(texts).decode() if repeats[key] else texts[0]
                for key, texts in values.items()
            }
            yield line, None, *map(cells.get, repeats)


def _values(entry: Element) -> dict[str, list[str]]:
    """Of elements with one name, Google's win, then the feed's own, then other extensions'."""
    own = entry.tag.rpartition(" ")[0]
    ranked: dict[int, dict[str, list[str]]] = {0: {}, 1: {}, 2: {}}
    for element in entry:
        namespace, _, name = element.tag.rpartition(" ")
        found = ranked[2 if GOOGLE in namespace else int(namespace == own)]
        parts = [(name, element)]
        if len(element) and name not in PROSE:  # the price of shipping is not the price
            parts = [(f"{name}_{_local(part.tag)}", part) for part in element]
        for key, part in parts:
            text = " ".join(filter(None, map(str.strip, part.itertext())))
            if text := text or part.get("href") or part.get("term") or part.get("url", ""):
                found.setdefault(key, []).append(text)
    merged = ranked[0] | ranked[1] | ranked[2]
    return {key: list(dict.fromkeys(texts)) for key, texts in merged.items()}


def _local(tag: str) -> str:
    return tag.rpartition(" ")[2]


class _Parser:
    """Holds one entry at a time. Expat is used directly, as ElementTree cannot refuse a DTD."""

    def __init__(self) -> None:
        self.expat = expat.ParserCreate("utf-8", " ")
        self.expat.buffer_text = True
        self.expat.StartDoctypeDeclHandler = self._refuse_dtd
        self.expat.StartElementHandler, self.expat.EndElementHandler = self._start, self._end
        self.entry_name = ""
        self.depth = 0  # within an entry
        self.blank_lines = 0
        self.ready: list[tuple[int, Element]] = []

    def entries(self, path: Path) -> Iterator[tuple[int, Element]]:
        with path.open("rb") as file:
            start = file.read(BLOCK)
            block = start.lstrip()  # shop plugins often print empty lines first
            self.blank_lines = start.count(b"\n") - block.count(b"\n")
            try:
                while block:
                    self.expat.Parse(block)
                    yield from self.ready
                    self.ready.clear()
                    block = file.read(BLOCK)
                self.expat.Parse(b"", True)
                yield from self.ready
            except expat.ExpatError as error:
                line, cause = self.blank_lines + error.lineno, expat.ErrorString(error.code)
                raise InputError(f"line {line}: it is not valid XML ({cause})") from error

    def _refuse_dtd(self, *_: object) -> None:
        raise InputError("it is XML with a DTD, which is not read; remove its <!DOCTYPE>")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.entry_name:
            if _local(tag) not in ENTRIES:
                root = shown(_local(tag))
                raise InputError(f"it is XML ({root}) but not an RSS or Atom feed; {ADVICE}")
            self.entry_name = ENTRIES[_local(tag)]
        elif self.depth or _local(tag) == self.entry_name:
            if not self.depth:
                self.line = self.blank_lines + self.expat.CurrentLineNumber
                self.tree = TreeBuilder()
                self.expat.CharacterDataHandler = self.tree.data
            self.depth += 1
            self.tree.start(tag, attributes)

    def _end(self, tag: str) -> None:
        if self.depth:
            self.depth -= 1
            element = self.tree.end(tag)
            if not self.depth:
                self.expat.CharacterDataHandler = None
                self.ready.append((self.line, element))
