"""How well each item answers a search, as people type it."""

from collections.abc import Iterator, Sequence

import numpy as np

from tastemap import limits
from tastemap.errors import InputError
from tastemap.ranking.words import SMALL_WORDS, Segment, words_of
from tastemap.records import Floats, Ints, Mask

# The kinds of match, from the worst to the best, and what each earns. A compound is typed as one
# word and titled as two. A variant is the other way round, or differs by a plural's s.
DETAIL_TYPO, DETAIL, TITLE_TYPO, PREFIX, COMPOUND, VARIANT, EXACT = range(1, 8)
POINTS = np.array([0, 0.35, 0.5, 0.7, 0.75, 0.9, 0.9, 1], np.float32)
SMALL_WORD_WEIGHT = 0.1
WHOLE_TITLE = 0.3  # on top, where the search names all of the title
ONE_TYPO_LETTERS, TWO_TYPOS_LETTERS = 4, 8


def relevance(index: Sequence[Segment], text: str, listed: Mask) -> Floats:
    """Per key. Only items with as many of the words as any has, and half at least, are above 0."""
    words = words_of(text)
    if len(words) > limits.SEARCH_WORDS:
        raise InputError(f"A search may have at most {limits.SEARCH_WORDS} words.")
    scores = np.zeros(len(listed), np.float32)
    if not words:
        return scores
    matches = np.stack([_matches(index, words, place, listed) for place in range(len(words))])
    needed = np.array([word not in SMALL_WORDS for word in words])
    needed |= not needed.any()
    counts = (matches[needed] > 0).sum(axis=0, dtype=np.uint8)
    keys = np.flatnonzero(counts >= max(counts.max(), (needed.sum() + 1) // 2))

    kinds, weights = matches.take(keys, axis=1), np.where(needed, 1, SMALL_WORD_WEIGHT)
    named = (kinds[needed] >= TITLE_TYPO).sum(axis=0) + (kinds == COMPOUND).sum(axis=0)
    is_whole = (named >= _title_lengths(index, keys)) & (kinds[needed] >= TITLE_TYPO).all(axis=0)
    scores[keys] = weights / weights.sum() @ POINTS.take(kinds) + WHOLE_TITLE * is_whole
    return scores


def _matches(index: Sequence[Segment], words: Sequence[str], place: int, listed: Mask) -> Ints:
    """Per key, the best kind of match of one word. A word that no title has may be a typo."""
    kinds, word = np.zeros(len(listed), np.uint8), words[place]

    def note(segment: Segment, kind: int, keys: Ints) -> None:
        keys = keys[keys < len(listed)]
        keys = keys[segment.current.take(keys) & listed.take(keys)]
        kinds[keys] = np.maximum(kinds.take(keys), kind)

    for segment in index:
        for kind, keys in _spelled_right(segment, words, place):
            if len(keys):
                note(segment, kind, keys)
    if len(word) >= ONE_TYPO_LETTERS and not word.isdigit() and (best := kinds.max()) < COMPOUND:
        edits = 1 + (len(word) >= TWO_TYPOS_LETTERS)
        for segment in index:
            note(segment, TITLE_TYPO, segment.titles.near(word, edits))
            if not best:
                note(segment, DETAIL_TYPO, segment.details.near(word, edits))
    return kinds


def _spelled_right(
    segment: Segment, words: Sequence[str], place: int
) -> Iterator[tuple[int, Ints]]:
    word = words[place]
    yield EXACT, segment.titles.exact(word)
    if place == len(words) - 1 or len(word) >= ONE_TYPO_LETTERS:
        yield PREFIX, segment.titles.starting(word)
    if word in SMALL_WORDS:
        return
    yield COMPOUND, segment.compounds.exact(word)
    for start in range(max(place - 1, 0), min(place + 1, len(words) - 1)):
        yield VARIANT, segment.titles.exact("".join(words[start : start + 2]))
    yield DETAIL, segment.details.exact(word)
    if len(word) > 2:
        other_number = word[:-1] if word.endswith("s") else word + "s"
        yield VARIANT, segment.titles.exact(other_number)
        yield DETAIL, segment.details.exact(other_number)


def _title_lengths(index: Sequence[Segment], keys: Ints) -> Ints:
    lengths = index[0].title_lengths.take(keys, mode="clip")
    for segment in index[1:]:
        own = segment.current.take(keys, mode="clip") & (keys < len(segment.current))
        lengths[own] = segment.title_lengths[keys[own]]
    return lengths
