"""The map as the page draws it: a column per field, most popular item first."""

import numpy as np

from tastemap.engine.describe import Document, describe_clusters
from tastemap.engine.recommender import Recommender
from tastemap.records import Ints

SHOWN_ITEMS = 50_000
TITLES_PER_CLUSTER = 3


def describe_map(recommender: Recommender) -> Document:
    keys = np.flatnonzero(recommender.catalogue.listed & (recommender.cluster_ids >= 0))
    shown = keys[np.argsort(-recommender.popularity[keys], kind="stable")[:SHOWN_ITEMS]]
    return {
        "model_id": recommender.model_id,
        "total": len(keys),
        "clusters": describe_clusters(recommender, TITLES_PER_CLUSTER),
        "points": describe_points(recommender, shown),
    }


def describe_points(recommender: Recommender, keys: Ints) -> Document:
    """Those of `keys` that have a place on the map."""
    serving = recommender.require_model()
    assert serving.layout  # every stored model has one
    item_map, keys = serving.item_map, keys[recommender.cluster_ids[keys] >= 0]
    positions = serving.layout.locate(keys, item_map.cluster_ids, item_map.vectors)
    x, y = np.ascontiguousarray(positions.T).round(2)
    items = recommender.catalogue.items.take(keys.tolist())
    return {
        "item_id": [item.item_id for item in items],
        "title": [item.title for item in items],
        "cluster_id": recommender.cluster_ids[keys],
        "people": np.append(serving.model.counts, 0).take(keys, mode="clip"),
        "popularity": recommender.popularity[keys].round(1),
        "x": x,
        "y": y,
    }
