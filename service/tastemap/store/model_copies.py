"""Copies of large models in this machine's cache folder.

Every process maps the same files, so the arrays take memory once and need no loading. The database
stays the only state: a copy that is missing or cut short is made again from it.
"""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from tastemap.config import cache_folder
from tastemap.models.arrays import NamedArrays, Share, unshared
from tastemap.store.rows import ModelRow
from tastemap.store.state import read_secret

log = logging.getLogger(__name__)

LARGE_MODEL_ITEMS = 50_000  # about 250 MB; a smaller model is read in under a second
KEPT_COPIES = 2
_INDEX = "index.json"  # lists a folder's arrays, and is written last


def sharing(connection: Connection, model: ModelRow) -> Share:
    if model["items"] < LARGE_MODEL_ITEMS:
        return unshared
    # With its time, since a database that is restored from a backup gives out the same ids again.
    identity = f"{model['model_id']} {model['created_at'].isoformat()} {model['format']}"
    name = hashlib.blake2s(identity.encode(), key=read_secret(connection)[:32]).hexdigest()
    return partial(_shared, name)


def _shared(copy: str, name: str, make: Callable[[], NamedArrays]) -> Mapping[str, np.ndarray]:
    from filelock import FileLock  # slow to import, and only a large model needs it

    try:
        root = cache_folder() / "models"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(root / "lock"):  # so that one worker makes it, and the others wait
            folder = root / copy / name
            try:
                return _mapped(folder)
            except OSError, ValueError, EOFError:
                _write(folder, make())
                return _mapped(folder)
    except (OSError, RuntimeError) as error:  # the second, where the user has no home folder
        log.warning("keeping the model in this process's own memory: %s", error)
        return unshared(name, make)


def _mapped(folder: Path) -> dict[str, np.ndarray]:
    # Waiting for the disk would take longer than all the rest, so a crash may have torn the files.
    if (folder / _INDEX).stat().st_mtime < time.time() - time.monotonic():
        raise ValueError("it is from before the machine last started")
    names = json.loads((folder / _INDEX).read_text())
    # Copy-on-write, as Numba would compile each kernel again for arrays that are read-only.
    arrays = {name: np.asarray(np.load(folder / f"{name}.npy", "c")) for name in names}
    os.utime(folder.parent)
    return arrays


def _write(folder: Path, arrays: NamedArrays) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # never overwritten: others may have it mapped
    others = {each for each in folder.parents[1].iterdir() if each.is_dir()} - {folder.parent}
    for unused in sorted(others, key=os.path.getmtime, reverse=True)[KEPT_COPIES - 1 :]:
        shutil.rmtree(unused, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        names = []
        for name, array in arrays:
            np.save(folder / f"{name}.npy", np.ascontiguousarray(array))
            names.append(name)
        (folder / _INDEX).write_text(json.dumps(names))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
