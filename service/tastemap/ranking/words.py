"""The words of items' titles, genres and descriptions, and which items have each."""

import re
import threading
import unicodedata
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from tastemap.ranking.item_table import ItemTable
from tastemap.records import Ints, Item, Mask

SMALL_WORDS = frozenset({"the", "a", "an", "of", "and"})
EDITED_ITEMS = 2_000  # are indexed apart; with more, everything is indexed again

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in Chinese and Japanese, each character is a word
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_APOSTROPHES = re.compile("['’‘`ʼ]")
_ASCII_WORDS = bytes(
    ord(chr(n).lower()) if n < 128 and chr(n).isalnum() else 32 for n in range(256)
)
_ASIDES = re.compile(r"(?<=.)\([^()]*\)")  # a year, or a title in another language


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def words_of(text: str) -> list[str]:
    if text.isascii():  # the same, in a third of the time
        return text.encode().translate(_ASCII_WORDS, b"'`").decode().split()
    return _WORD.findall(fold(_APOSTROPHES.sub("", text)))


class Postings:
    """The keys of the items that have each word. Words are sorted, so a prefix is one run."""

    def __init__(self, keys: Ints, words_per_item: Iterable[Iterable[str]]) -> None:
        numbers, found, lengths = defaultdict[str, int](count().__next__), array("i"), []
        for words in words_per_item:
            found.extend(map(numbers.__getitem__, distinct := set(words)))
            lengths.append(len(distinct))
        self._words = sorted(numbers)
        places = np.argsort([numbers[word] for word in self._words])[np.asarray(found, np.intp)]
        self._keys = keys.repeat(np.array(lengths, np.intp))[np.argsort(places)]
        self._starts = np.append(0, np.bincount(places, minlength=len(numbers)).cumsum())

    def exact(self, word: str) -> Ints:
        return self._between(word, word + "\0")

    def starting(self, prefix: str) -> Ints:
        return self._between(prefix, prefix + "\U0010ffff")

    def near(self, word: str, edits: int) -> Ints:
        """An edit adds, drops or changes a letter, or swaps two."""
        close = [
            self.exact(other)
            for length in range(len(word) - edits, len(word) + edits + 1)
            for other, _, _ in process.extract(
                word, self._by_length[length], scorer=OSA.distance, score_cutoff=edits, limit=None
            )
        ]
        return np.concatenate([self._keys[:0], *close])

    def _between(self, first: str, end: str) -> Ints:
        start, stop = (self._starts[bisect_left(self._words, each)] for each in (first, end))
        return self._keys[start:stop]

    @cached_property
    def _by_length(self) -> dict[int, list[str]]:
        lists = defaultdict(list)
        for word in filter(str.isalpha, self._words):
            lists[len(word)].append(word)
        return lists


class Segment(NamedTuple):
    """The index of some items."""

    titles: Postings
    compounds: Postings  # each two words of a title that stand side by side, joined
    details: Postings
    title_lengths: Ints  # per key, without small words and asides
    current: Mask  # per key: it is here, and has not been edited since

    @classmethod
    def of(cls, items: ItemTable, keys: Ints) -> Segment:
        own = items.take(keys.tolist())
        titles = [words_of(item.title or item.item_id) for item in own]
        lengths, current = np.zeros(len(items), np.int16), np.zeros(len(items), bool)
        lengths[keys], current[keys] = [*map(_title_length, own, titles, strict=True)], True
        return cls(
            Postings(keys, titles),
            Postings(keys, (map("".join, pairwise(words)) for words in titles)),
            Postings(keys, (words_of(" ".join([*i.genres, i.description or ""])) for i in own)),
            lengths,
            current,
        )


def _title_length(item: Item, words: list[str]) -> int:
    if "(" in (title := item.title or item.item_id):
        words = words_of(_ASIDES.sub(" ", title))
    return len(set(words) - SMALL_WORDS)


class WordIndex:
    """Built at the first search. Edited items then go into a small second segment."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._state: tuple[int, list[Segment]] = -1, []
        self._items = ItemTable()
        self._edited: set[int] = set()

    def __reduce__(self) -> tuple[type[WordIndex], tuple[()]]:
        """Another process starts with an empty one, as a lock cannot be sent."""
        return WordIndex, ()

    def has_reached(self, revision: int) -> bool:
        return self._state[0] >= revision

    def following(self, items: ItemTable, revision: int) -> list[Segment]:
        """As of this state of the catalogue, or a later one."""
        if not self.has_reached(revision):
            with self._lock:
                if not self.has_reached(revision):
                    self._state, self._items = (revision, self._caught_up(items)), items
        return self._state[1]

    def _caught_up(self, items: ItemTable) -> list[Segment]:
        (reached, segments), old = self._state, self._items
        changed = items.changed_since(reached) if segments else []
        edited = {key for key in changed if key >= len(old) or items[key].text != old[key].text}
        self._edited |= edited
        if not segments or len(self._edited) > EDITED_ITEMS:
            self._edited = set()
            return [Segment.of(items, np.arange(len(items), dtype=np.int32))]
        if not edited:
            return segments
        keys, whole = np.array(sorted(self._edited), np.int32), segments[0]
        current = whole.current.copy()
        current[keys[keys < len(current)]] = False
        return [whole._replace(current=current), Segment.of(items, keys)]
