"""Lists, items and clusters as users see them, through every interface."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tastemap.engine.recommender import Recommender
from tastemap.errors import NotFoundError
from tastemap.ranking.lists import Ranked
from tastemap.records import Item

Document = dict[str, Any]

TYPICAL_GENRES = 3
GENRE_SAMPLE = 300  # of a cluster's most popular items


def name_item(item: Item) -> Document:
    return {"item_id": item.item_id, "title": item.title}


def describe_item(recommender: Recommender, item: Item) -> Document:
    cluster_id = int(recommender.cluster_ids[item.key])
    return {
        "item_id": item.item_id,
        "title": item.title,
        "genres": item.genres,
        "year": item.year,
        "description": item.description,
        "attributes": {
            name: value
            for name, value in (item.attributes or {}).items()
            if recommender.shows_attribute(name)
        },
        "hidden": item.hidden,
        "cluster_id": None if cluster_id < 0 else cluster_id,
    }


def describe_list(recommender: Recommender, ranked: Ranked, fields: Sequence[str] = ()) -> Document:
    items = recommender.catalogue.items
    listed = items.take(ranked.keys.tolist())
    rows: list[Document] = [
        {"item_id": item.item_id, "title": item.title, "score": score}
        for item, score in zip(listed, ranked.scores, strict=True)
    ]
    if fields := list(dict.fromkeys(fields)):
        for row, item in zip(rows, listed, strict=True):
            whole = describe_item(recommender, item)
            row.update({name: whole[name] for name in fields})
    if ranked.distances is not None:
        for row, distance in zip(rows, ranked.distances, strict=True):
            row["distance"] = distance
    if ranked.because is not None:
        for row, reasons in zip(rows, ranked.because, strict=True):
            row["because"] = [name_item(items[key]) | {"weight": weight} for key, weight in reasons]
    for row, item in zip(rows, listed, strict=True) if ranked.moved_by else ():
        if rule := ranked.moved_by.get(item.key):
            row |= {"rule": rule.action, "rule_id": rule.rule_id}
    return {
        "model_id": recommender.model_id,
        "source": ranked.source,
        "list_id": None,
        "items": rows,
    }


def describe_cluster(recommender: Recommender, cluster_id: int, shown: int) -> Document:
    """Its name, size and typical genres, and its `shown` most popular items."""
    if not 0 <= cluster_id < len(recommender.clusters):
        raise NotFoundError(f"The active model has no cluster {cluster_id}.")
    catalogue, members = recommender.catalogue, recommender.clusters[cluster_id]
    items = recommender.best_known(members, max(shown, GENRE_SAMPLE))
    genres = Counter(genre for item in items[:GENRE_SAMPLE] for genre in item.genres)
    # Common here and less so elsewhere, or every cluster of films would be called "Drama".
    typical = sorted(genres, key=lambda genre: -genres[genre] / catalogue.genre_size(genre) ** 0.4)
    return {
        "cluster_id": cluster_id,
        "name": recommender.cluster_names[cluster_id],
        "size": len(members),
        "genres": typical[:TYPICAL_GENRES],
        "items": [name_item(item) for item in items[:shown]],
    }


def describe_clusters(recommender: Recommender, shown: int) -> list[Document]:
    return [describe_cluster(recommender, id_, shown) for id_ in range(len(recommender.clusters))]
