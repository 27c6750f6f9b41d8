from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tastemap import limits
from tastemap.api.answers import cacheable, json_answer
from tastemap.api.parameters import Number
from tastemap.api.schemas import Cluster, Clusters
from tastemap.api.service import ServiceDep
from tastemap.ranking.describe import describe_cluster, describe_clusters

router = APIRouter(prefix="/v1/clusters", tags=["clusters"])

ITEMS_IN_OVERVIEW = 5


@router.get("", response_model=Clusters)
def list_clusters(request: Request, service: ServiceDep) -> Response:
    """The active model's clusters, each with its typical genres and best-known items."""
    recommender = service.in_memory(request)
    clusters = describe_clusters(recommender, ITEMS_IN_OVERVIEW)
    answer = json_answer({"model_id": recommender.model_id, "clusters": clusters})
    return cacheable(request, recommender, answer)


@router.get("/{cluster_id}", response_model=Cluster)
def read_cluster(
    request: Request,
    service: ServiceDep,
    cluster_id: Number,
    limit: Annotated[int, Query(ge=1, le=limits.LIST_LENGTH)] = 10,
    offset: Annotated[int, Query(ge=0, le=limits.LIST_OFFSET)] = 0,
) -> Response:
    """One cluster, with its items from the most popular down."""
    recommender = service.in_memory(request)
    cluster = describe_cluster(recommender, cluster_id, offset + limit)
    return cacheable(
        request, recommender, json_answer(cluster | {"items": cluster["items"][offset:]})
    )
