from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tastemap import limits
from tastemap.api.access import for_read_key
from tastemap.api.parameters import Number
from tastemap.api.responses import cacheable, json_response
from tastemap.api.schemas import Cluster, Clusters
from tastemap.api.service import ServiceDep
from tastemap.engine.describe import describe_cluster, describe_clusters

router = APIRouter(prefix="/v1/clusters", tags=["clusters"])

ITEMS_IN_OVERVIEW = 5


@router.get("", response_model=Clusters)
@for_read_key
def list_clusters(request: Request, service: ServiceDep) -> Response:
    """The active model's clusters, each with its name, genres and best-known items."""
    recommender = service.recommender(request)
    clusters = describe_clusters(recommender, ITEMS_IN_OVERVIEW)
    answer = json_response({"model_id": recommender.model_id, "clusters": clusters})
    return cacheable(request, recommender, answer)


@router.get("/{cluster_id}", response_model=Cluster)
@for_read_key
def read_cluster(
    request: Request,
    service: ServiceDep,
    cluster_id: Number,
    limit: Annotated[int, Query(ge=1, le=limits.LIST_LENGTH)] = 10,
    offset: Annotated[int, Query(ge=0, le=limits.LIST_OFFSET)] = 0,
) -> Response:
    """One cluster, with its items from the most popular down."""
    recommender = service.recommender(request)
    cluster = describe_cluster(recommender, cluster_id, offset + limit)
    return cacheable(
        request, recommender, json_response(cluster | {"items": cluster["items"][offset:]})
    )
