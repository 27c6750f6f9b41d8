"""What one worker holds for its requests, and how handlers reach it."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Annotated
from weakref import WeakKeyDictionary

from anyio import CapacityLimiter, Semaphore, move_on_after, to_thread
from fastapi import Depends, Request

from tastemap import limits
from tastemap.api.access import has_api_key
from tastemap.api.metrics import Metrics
from tastemap.api.tokens import Tokens
from tastemap.config import Config
from tastemap.engagement.tracking import HourlyQuota, Tracker
from tastemap.engine.engine import Engine
from tastemap.engine.recommender import Recommender
from tastemap.errors import TastemapError, TooManyError, UnavailableError, needs_api_key
from tastemap.ranking.rules import Effects
from tastemap.store.batching import history_reader
from tastemap.store.database import Database

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2  # how soon a change made elsewhere shows here
WRITE_PATIENCE_SECONDS = 30  # for a turn, and then for the database's locks, before a 503
WRITERS = 24  # of the 40 threads for handlers: reads go on while these wait for a lock
QUEUED_WRITES = 1_000
SLOW_THREADS = 4


class Lane:
    """Threads of its own for one kind of slow work, so that it cannot crowd out the rest."""

    def __init__(self, threads: int) -> None:
        self._limiter = CapacityLimiter(threads)

    async def __call__[Result](self, work: Callable[[], Result]) -> Result:
        return await to_thread.run_sync(work, limiter=self._limiter)


class Service:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.database = Database(config.database_url, WRITE_PATIENCE_SECONDS)
        is_public = config.read_key or config.public_attributes
        public_attributes = frozenset(config.public_attributes) if is_public else None
        self.engine = Engine(self.database, public_attributes)
        self.cache = self.engine.cache
        self.history = history_reader(self.database)
        self.tracker = Tracker(self.database, config)
        self.tokens = Tokens(self.database, config.api_key)
        self.public_interactions = HourlyQuota(
            limits.PUBLIC_INTERACTIONS_PER_HOUR, "pages' writes are refused this hour"
        )
        self.metrics = Metrics()
        self.responses = WeakKeyDictionary[Recommender | Effects, dict[bytes, bytes]]()
        self.scanning = Lane(1)  # work that reads every rating
        self.long_lists, self.counting = Lane(SLOW_THREADS), Lane(SLOW_THREADS)
        self._writers = Semaphore(WRITERS)
        self._is_open = False
        self._scrub_due = True  # an earlier process may have ended before it could

    def open(self) -> None:
        if not self._is_open:
            self.database.prepare()
            self.cache.refresh()
            self.tracker.open()
            self.tokens.open()
            self._is_open = True

    def recommender(self, request: Request) -> Recommender:
        """As the caller may see it."""
        recommender = self.cache.recommender
        return recommender if has_api_key(request) else recommender.public

    def admit_rows(self, count: int) -> None:
        """Of ratings or interactions, from a caller who lacks the API key."""
        if count > limits.PUBLIC_INTERACTIONS:
            raise needs_api_key(f"A batch of over {limits.PUBLIC_INTERACTIONS} rows")
        if not self.public_interactions.take(count):
            raise TooManyError("The read key and tokens have posted all that they may this hour.")

    def require_visible(self, item_ids: Iterable[str]) -> None:
        """A token's rows create no item, and do not tell a hidden one from an unknown one."""
        for item_id in item_ids:
            self.cache.recommender.public.item(item_id)

    @asynccontextmanager
    async def write_turn(self) -> AsyncIterator[None]:
        with move_on_after(WRITE_PATIENCE_SECONDS) as waiting:
            if not (full := self._writers.statistics().tasks_waiting >= QUEUED_WRITES):
                await self._writers.acquire()
        if full or waiting.cancelled_caught:
            raise UnavailableError("The database is busy: too many writes are waiting for it.")
        try:
            yield
        finally:
            self._writers.release()

    def refresh_items(self) -> None:
        """Make a write of ratings or items visible here at once. It has landed in any case."""
        with suppress(UnavailableError):
            self.cache.follow_writes()

    def refresh_models(self) -> None:
        """The same for models, experiments and defaults. This waits while a model loads."""
        with suppress(UnavailableError):
            self.cache.refresh()

    def scrub(self, *, wait: bool = True) -> None:
        """After an erasure. If the database's files are in use, each poll tries again."""
        self._scrub_due, done = False, False
        with suppress(UnavailableError):
            done = self.database.scrub(wait=wait)
        if not done:
            self._scrub_due = True

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await to_thread.run_sync(self.open)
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
                await asyncio.to_thread(self._poll)
                complaint = ""
            except Exception as error:
                if complaint != (complaint := str(error)):
                    unexpected = not isinstance(error, TastemapError)
                    log.warning("serving from memory: %s", error, exc_info=unexpected)

    def _poll(self) -> None:
        self.cache.refresh()
        if self._scrub_due:
            self.scrub(wait=False)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _inject(request: Request) -> Service:
    return service_of(request)


async def _inject_in_turn(request: Request) -> AsyncIterator[Service]:
    service = service_of(request)
    async with service.write_turn():
        yield service


ServiceDep = Annotated[Service, Depends(_inject)]
WriterDep = Annotated[Service, Depends(_inject_in_turn, scope="function")]
