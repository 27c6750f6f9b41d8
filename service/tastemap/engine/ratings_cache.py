"""Every rating in memory, for the textbook methods, which need them all on each request."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection

from tastemap.models.packed import PackedRatings
from tastemap.records import Ints
from tastemap.store.database import Database
from tastemap.store.rating_changes import changed_users
from tastemap.store.ratings import rating_blocks, ratings_of_users
from tastemap.store.state import read_versions

MOST_BYTES = 160 * 2**20  # about 50 million ratings; more are streamed on each request
SMALL_BLOCK_USERS, SMALL_BLOCK_RATINGS = 200, 20_000


class RatingsCache:
    """Catches up by reading only the users who have changed. One call at a time."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._version: int | None = None
        self._blocks: list[PackedRatings] = []

    def blocks(self, connection: Connection) -> Iterator[PackedRatings]:
        """Each user is in one block. Needs a snapshot."""
        version = read_versions(connection).ratings
        stale = None if self._version is None else changed_users(connection, self._version, version)
        if stale is None:
            yield from self._read_everyone(connection, version)
            return
        if len(stale):
            self._read_again(connection, stale)
        self._version = version
        yield from self._blocks

    def _read_everyone(self, connection: Connection, version: int) -> Iterator[PackedRatings]:
        self._version, self._blocks, size = None, [], 0
        for block in map(PackedRatings.of, rating_blocks(self.database, connection, dated=False)):
            size += block.nbytes
            self._blocks = [*self._blocks, block] if size <= MOST_BYTES else []
            yield block
        self._version = version if size <= MOST_BYTES else None

    def _read_again(self, connection: Connection, stale: Ints) -> None:
        # Small blocks are read again too and merged, or each write would add one for good.
        small = [
            block.users
            for block in self._blocks
            if len(block.users) < SMALL_BLOCK_USERS and len(block.items) < SMALL_BLOCK_RATINGS
        ]
        stale = np.unique(np.concatenate([stale, *small]))
        fresh = [*map(PackedRatings.of, ratings_of_users(self.database, connection, stale))]
        for number, block in enumerate(self._blocks):  # in place, so that none is held twice
            self._blocks[number] = block.without(stale)
        self._blocks = [block for block in [*self._blocks, *fresh] if len(block.users)]
