"""Going through the catalogue: all of it by id, or the titles that hold some text."""

import numpy as np

from tastemap.engine.pipeline import Context
from tastemap.ranking.words import fold
from tastemap.records import Ints, Item

CHECKED_FOR_EXACT = 1_000  # among more matches than this, a title is no way to name one item


def browse_items(context: Context, text: str, *, hidden: bool = False) -> Ints:
    """Without `text`, by id. With it: exact titles, the most popular, and last a matching id."""
    recommender, catalogue = context.recommender, context.recommender.catalogue
    keys = catalogue.matching(text)
    if wanted := fold(text).strip():
        keys = keys[np.argsort(-recommender.popularity[keys], kind="stable")]
        head = keys[:CHECKED_FOR_EXACT]
        inexact = [not _is_titled(catalogue.items[key], wanted) for key in head.tolist()]
        head[:] = head[np.argsort(inexact, kind="stable")]
        if (key := catalogue.key(text)) and key not in keys:
            keys = np.append(keys, key)
    mask = catalogue.passing(context.query.filters)
    mask &= catalogue.hidden if hidden else catalogue.listed
    mask[context.excluded] = False
    return keys[mask[keys]]


def _is_titled(item: Item, wanted: str) -> bool:
    """With or without a closing year, as in "Alien (1979)"."""
    title = fold(item.title or item.item_id)
    return wanted in (title, title.rpartition(" (")[0])
