"""What one worker holds for its requests, and how handlers reach it."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Annotated, TypeVar
from weakref import WeakKeyDictionary

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from tastemap.api.metrics import Metrics
from tastemap.api.tracking import Tracker
from tastemap.config import Config
from tastemap.errors import TastemapError, UnavailableError
from tastemap.jobs.live import Live
from tastemap.jobs.people import People
from tastemap.ranking.recommender import Recommender
from tastemap.store.batching import history_reader
from tastemap.store.database import Database

log = logging.getLogger(__name__)
Result = TypeVar("Result")

POLL_SECONDS = 0.2  # how soon a change made elsewhere shows here
WRITE_PATIENCE_SECONDS = 30  # for SQLite's one writer, before a 503


class Service:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.database = Database(config.database_url, WRITE_PATIENCE_SECONDS)
        self.people = People(self.database)
        self.live = Live(self.database, self.people.prepare)
        self.history = history_reader(self.database)
        self.tracker = Tracker(self.database, config)
        self.metrics = Metrics()
        self.answers = WeakKeyDictionary[Recommender, dict[bytes, bytes]]()
        self._scans = asyncio.Semaphore(1)

    async def recommender(self) -> Recommender:
        """From memory, once there is a model."""
        recommender = self.live.recommender
        return recommender if recommender.fitted else await run_in_threadpool(self.live.current)

    async def scanning(self, scan: Callable[[], Result]) -> Result:
        """Work that reads every rating takes turns, so that it cannot crowd out the rest."""
        async with self._scans:
            return await run_in_threadpool(scan)

    def show_write(self) -> None:
        """Make a write of ratings or items visible here at once. It has landed in any case."""
        with suppress(UnavailableError):
            self.live.follow_writes()

    def show_models(self) -> None:
        """The same for models, experiments and defaults. This waits while a model loads."""
        with suppress(UnavailableError):
            self.live.refresh()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await run_in_threadpool(self.database.prepare)
        await run_in_threadpool(self.live.refresh)
        await run_in_threadpool(self.tracker.open)
        gc.freeze()  # or each full collection would walk the whole catalogue, pausing requests
        follower = asyncio.create_task(self._follow())
        try:
            yield
        finally:
            follower.cancel()
            await self.database.dialect.close_direct()
            self.database.close()

    async def _follow(self) -> None:
        complaint = ""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:  # not in the handlers' threads, which may all be busy
                await asyncio.to_thread(self.live.refresh)
                complaint = ""
            except Exception as error:
                if complaint != (complaint := str(error)):
                    unexpected = not isinstance(error, TastemapError)
                    log.warning("serving from memory: %s", error, exc_info=unexpected)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _inject(request: Request) -> Service:
    return service_of(request)


ServiceDep = Annotated[Service, Depends(_inject)]
