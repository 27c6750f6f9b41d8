"""Finding items by title."""

import numpy as np

from tastemap.engine.recommender import Recommender
from tastemap.errors import NotFoundError
from tastemap.ranking.catalogue import fold
from tastemap.ranking.lists import ListQuery
from tastemap.records import Ints, Item

CHECKED_FOR_EXACT = 1_000  # among more matches than this, a title is no way to name one item


def search_items(
    recommender: Recommender, text: str, query: ListQuery, *, hidden: bool = False
) -> Ints:
    """Without `text`, by id. With it: exact titles, the most popular, and last a matching id."""
    catalogue = recommender.catalogue
    keys = catalogue.matching(text)
    if wanted := fold(text).strip():
        keys = keys[np.argsort(-recommender.popularity[keys], kind="stable")]
        head = keys[:CHECKED_FOR_EXACT]
        inexact = [not _is_titled(catalogue.items[key], wanted) for key in head.tolist()]
        head[:] = head[np.argsort(inexact, kind="stable")]
        if (key := catalogue.key_of.get(text)) and key not in keys:
            keys = np.append(keys, key)
    mask = catalogue.passing(query.filters) & (catalogue.hidden if hidden else catalogue.listed)
    mask[catalogue.keys(query.exclude)] = False
    return keys[mask[keys]]


def find_item(recommender: Recommender, id_or_title: str) -> Item:
    catalogue = recommender.catalogue
    if id_or_title in catalogue.key_of:
        return catalogue.item(id_or_title)
    keys = search_items(recommender, id_or_title, ListQuery())
    if not len(keys) or not id_or_title.strip():
        raise NotFoundError(f"No item has the id or title {id_or_title!r}.")
    return catalogue.items[int(keys[0])]


def _is_titled(item: Item, wanted: str) -> bool:
    """With or without a closing year, as in "Alien (1979)"."""
    title = fold(item.title or item.item_id)
    return wanted in (title, title.rpartition(" (")[0])
