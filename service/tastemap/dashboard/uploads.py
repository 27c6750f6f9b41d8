"""A file from the browser, read and imported as `tastemap import` does it.

Nothing is kept between requests: the page sends the file once for a look and again to import it,
so any worker may take either.
"""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tastemap import limits
from tastemap.api.problems import too_large
from tastemap.api.responses import json_response
from tastemap.api.service import Service, ServiceDep
from tastemap.engine.describe import Document
from tastemap.errors import InputError
from tastemap.files.options import ReadOptions
from tastemap.inputs import Label
from tastemap.store.journal import Kind

router = APIRouter()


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
            return json_response(await anyio.to_thread.run_sync(_take, service, kind, path, asked))


def _take(service: Service, kind: Kind, path: Path, asked: Upload) -> Document:
    # Loaded here, so that a worker which never sees a file does without DuckDB and Arrow.
    from tastemap.jobs.imports import import_files

    def renamed(text: str) -> str:
        return text.replace(str(path), asked.name)

    try:
        database = None if asked.dry_run else service.database
        done = import_files(database, service.config, kind, [path], asked.options)
    except InputError as error:
        raise InputError(renamed(str(error))) from None
    service.refresh_items()
    described = [asdict(reading) | {"name": renamed(reading.name)} for reading in done.readings]
    return {"readings": described, "counts": getattr(done, kind)}
