"""What Tastemap's routes are measured against: the limit, and the plain way."""

import os
from functools import cache

import numpy as np
import sqlalchemy as sql
from fastapi import FastAPI

app = FastAPI()

_CLUSTER = sql.text("""
    SELECT other.item_id, other.vector FROM model_items AS own
    JOIN models USING (model_id) JOIN model_items AS other USING (model_id, cluster_id)
    WHERE active AND own.item_id = :item_id
""")


@cache
def engine() -> sql.Engine:
    url = sql.make_url(os.environ["TASTEMAP_DATABASE_URL"])
    return sql.create_engine(url.set(drivername="postgresql+psycopg"), pool_size=16)


@app.get("/readyz")
async def bare() -> dict[str, bool]:
    return {"ok": True}


@app.get("/plain/{item_id}")
def plain(item_id: str) -> list[str]:
    """Reads the item's own cluster from the database on each request."""
    with engine().connect() as connection:
        ids, vectors = zip(*connection.execute(_CLUSTER, {"item_id": item_id}), strict=True)
    matrix = np.array(vectors)
    return [ids[row] for row in np.argsort(-matrix @ matrix[ids.index(item_id)])[1:11]]
