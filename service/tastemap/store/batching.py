"""Many concurrent requests, one round trip to the database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from tastemap.errors import UnavailableError
from tastemap.records import History
from tastemap.store.database import Database, explaining_outages
from tastemap.store.histories import await_histories
from tastemap.store.schema import lists, placements
from tastemap.store.tracking import TrackedList, Viewer
from tastemap.store.users import user_ids

REMEMBERED_PLACEMENTS = 10_000
TIMEOUT_SECONDS = 4.0  # a database that hangs must still give a prompt 503


class Batcher[Request, Answer]:
    """Requests that arrive while one batch is under way go together in the next.

    Nothing waits for a batch to fill, and a batch always starts after its requests arrived, so
    it sees every write acknowledged before them.
    """

    def __init__(self, run: Callable[[list[Request]], Awaitable[Sequence[Answer]]]) -> None:
        self._run = run
        self._waiting: list[tuple[Request, asyncio.Future[Answer]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, request: Request) -> Answer:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Answer] = loop.create_future()
        self._waiting.append((request, answer))
        if self._worker is None or self._worker.done():
            self._worker = loop.create_task(self._drain())
        timer = loop.call_later(TIMEOUT_SECONDS, _give_up, answer)
        try:
            return await answer
        finally:
            timer.cancel()

    async def _drain(self) -> None:
        while batch := [entry for entry in self._waiting if not entry[1].done()]:
            self._waiting = []
            try:
                # Without a limit, one dead connection would hold up every later batch.
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    with explaining_outages():
                        results = await self._run([request for request, _ in batch])
            except TimeoutError:
                for _, answer in batch:
                    _give_up(answer)
            except Exception as error:
                for _, answer in batch:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for (_, answer), result in zip(batch, results, strict=True):
                    if not answer.done():
                        answer.set_result(result)


def _give_up[Answer](answer: asyncio.Future[Answer]) -> None:
    if not answer.done():
        answer.set_exception(UnavailableError("The database did not answer in time."))


def history_reader(database: Database) -> Batcher[Viewer, History]:
    """Await it with a user or a visitor; an unknown one has an empty history."""
    return Batcher(partial(await_histories, database))


def user_reader(database: Database) -> Batcher[int, str | None]:
    """Await it with a user's key, for their id; None once they are erased."""

    def read(keys: list[int]) -> list[str | None]:
        with database.read() as connection:
            return [*map(user_ids(connection, keys).get, keys)]

    return Batcher(lambda keys: asyncio.to_thread(read, keys))


def list_writer(database: Database) -> Batcher[tuple[TrackedList, bool], None]:
    """Await it with a list, and whether the API key asked for it. It returns once committed."""
    vouched_for: set[str] = set()

    async def write(entries: list[tuple[TrackedList, bool]]) -> list[None]:
        if new := {row.placement for row, trusted in entries if trusted} - vouched_for:
            await database.dialect.append(placements, [[name] for name in sorted(new)])
            if len(vouched_for) > REMEMBERED_PLACEMENTS:
                vouched_for.clear()
            vouched_for.update(new)
        await database.dialect.append(lists, [row for row, _ in entries])
        return [None] * len(entries)

    return Batcher(write)
