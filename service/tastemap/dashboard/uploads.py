"""A file from the browser, read and imported as `tastemap import` does it.

Nothing is kept between requests: the page sends the file once for a look and again to import it,
so any worker may take either.
"""

import re
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tastemap import limits
from tastemap.api.parameters import Number
from tastemap.api.problems import too_large
from tastemap.api.responses import json_response
from tastemap.api.service import Service, ServiceDep, WriterDep
from tastemap.engine.describe import Document
from tastemap.errors import InputError
from tastemap.files.options import ReadOptions
from tastemap.inputs import Label
from tastemap.store.journal import Kind

if TYPE_CHECKING:
    from tastemap.jobs.imports import Imported

router = APIRouter()

NAME_CHARACTERS = 60  # of up to four bytes each, which any file system takes
Holding = Kind | Literal["movielens"]


class Upload(BaseModel):
    name: Label
    dry_run: bool
    options: Json[ReadOptions]


@router.post("/dashboard/uploads/{kind}", max_body_size=limits.UPLOAD_BYTES)
async def upload(
    request: Request,
    service: ServiceDep,
    kind: Holding | Literal["unknown"],
    asked: Annotated[Upload, Query()],
) -> Response:
    with tempfile.TemporaryDirectory(prefix="tastemap-upload-") as folder:
        name = re.sub(r"[^\w .()+-]|^\.", "_", asked.name[-NAME_CHARACTERS:])
        try:
            async with await anyio.open_file(path := Path(folder, name), "wb") as file:
                async for chunk in request.stream():
                    await file.write(chunk)
        except HTTPException:
            return too_large(limits.UPLOAD_BYTES)
        except ClientDisconnect:
            raise InputError("The upload was cut short, so nothing was imported.") from None
        async with service.write_turn():
            return json_response(await anyio.to_thread.run_sync(_take, service, kind, path, asked))


@router.post("/dashboard/imports/{import_id}/undo")
def undo(service: WriterDep, import_id: Number) -> Response:
    from tastemap.store.undo import undo_import

    done = undo_import(service.database, import_id)
    service.refresh_items()
    return json_response({"message": " ".join(done.sentences())})


def _take(
    service: Service, kind: Holding | Literal["unknown"], path: Path, asked: Upload
) -> Document:
    """A look that ends in a refusal still says what kind of file it took this for."""
    from tastemap.files.kinds import suggest_kind

    def renamed(text: str) -> str:
        return text.replace(str(path), asked.name)

    try:
        kind = suggest_kind(path) if kind == "unknown" else kind
        done = _import(service, kind, path, asked)
        if done.readings and not any(reading.rows for reading in done.readings):
            raise InputError("\n".join([f"{path} has no rows to import.", *done.readings[0].notes]))
    except InputError as error:
        if asked.dry_run:
            return {"kind": kind, "refusal": renamed(str(error))}
        raise InputError(renamed(str(error))) from None
    readings = [asdict(reading) | {"name": renamed(reading.name)} for reading in done.readings]
    counts = {"ratings": done.ratings, "interactions": done.interactions, "items": done.items}
    return {"kind": kind, "readings": readings, "counts": counts}


def _import(service: Service, kind: Holding, path: Path, asked: Upload) -> Imported:
    # Loaded here, so that a worker which never sees a file does without DuckDB and Arrow.
    from tastemap.jobs.imports import import_files, import_movielens

    database = None if asked.dry_run else service.database
    if kind == "movielens":
        done = import_movielens(database, str(path))
    else:
        done = import_files(database, service.config, kind, [path], asked.options)
    service.refresh_items()
    return done
