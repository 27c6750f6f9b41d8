"""A file from the browser, read and imported as `tastemap import` does it.

Nothing is kept between requests: the page sends the file once for a look and again to import it,
so any worker may take either.
"""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tastemap import limits
from tastemap.api.answers import json_answer
from tastemap.api.problems import too_large
from tastemap.api.service import Service, ServiceDep
from tastemap.errors import InputError
from tastemap.files.options import ReadOptions
from tastemap.inputs import Label
from tastemap.ranking.describe import Document
from tastemap.store.items import write_items
from tastemap.store.rating_writes import write_ratings

router = APIRouter()


Kind = Literal["ratings", "items"]


class Upload(BaseModel):
    name: Label
    dry_run: bool
    options: Json[ReadOptions]


@router.post("/dashboard/uploads/{kind}", max_body_size=limits.UPLOAD_BYTES)
async def upload(
    request: Request, service: ServiceDep, kind: Kind, asked: Annotated[Upload, Query()]
) -> Response:
    with tempfile.TemporaryDirectory(prefix="tastemap-upload-") as folder:
        path = Path(folder, "upload")
        try:
            async with await anyio.open_file(path, "wb") as file:
                async for chunk in request.stream():
                    await file.write(chunk)
        except HTTPException:
            return too_large(limits.UPLOAD_BYTES)
        except ClientDisconnect:
            raise InputError("The upload was cut short, so nothing was imported.") from None
        async with service.write_turn():
            return json_answer(await anyio.to_thread.run_sync(_take, service, kind, path, asked))


def _take(service: Service, kind: Kind, path: Path, asked: Upload) -> Document:
    # Loaded here, so that a worker which never sees a file does without DuckDB and Arrow.
    from tastemap.files.items import read_items
    from tastemap.files.ratings import read_ratings

    def renamed(text: str) -> str:
        return text.replace(str(path), asked.name)

    database, counts = service.database, None
    try:
        if kind == "ratings":
            with read_ratings([path], asked.options) as ratings:
                readings = ratings.readings
                if not asked.dry_run:
                    counts = asdict(write_ratings(database, ratings, from_file=True))
        else:
            with read_items([path], asked.options) as items:
                readings = items.readings
                if not asked.dry_run:
                    counts = asdict(write_items(database, items.batches, "file"))
    except InputError as error:
        raise InputError(renamed(str(error))) from None
    service.show_write()
    described = [asdict(reading) | {"name": renamed(reading.name)} for reading in readings]
    return {"readings": described, "counts": counts}
