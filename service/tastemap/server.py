"""Runs the API and the dashboard under uvicorn."""

import ctypes
import gc
import logging
import os
import platform
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tastemap import limits
from tastemap.config import Config, load_config
from tastemap.errors import ConflictError, InputError, TastemapError, UnavailableError
from tastemap.logs import configure_logging

log = logging.getLogger(__name__)

RETRY_SECONDS = 1
GRACE_SECONDS = 30  # for requests in flight at shutdown
KEEP_ALIVE_SECONDS = 75  # longer than a proxy's 60, so that it never reuses a closing connection
SWITCH_SECONDS = 0.0005  # Python's 5 ms would let a busy thread hold up each of a request's steps
COLLECTION_THRESHOLDS = 2_000, 10, 200  # short pauses, and seldom one that walks a large batch
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
KEPT_FREE_BYTES = 2**23  # room for one request's arrays


class BoundedHead(HttpToolsProtocol):
    """uvicorn would hold a request's URL and headers in memory, whatever their size."""

    _head_bytes: int | None = None  # None once the head is complete

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes = 0

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > limits.HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("The URL and headers are too large.")


def application(config: Config, *, patient: bool = False) -> ASGIApp:
    """If `patient`, it is ready to serve, having waited for the database if that was down."""
    from tastemap.api.app import create_app
    from tastemap.api.service import Service
    from tastemap.dashboard.routes import router

    service = Service(config)
    if patient:
        _until_available(service.open)
    return create_app(service, [router])


def worker_app() -> ASGIApp:
    """Called once in each worker process."""
    from threadpoolctl import threadpool_limits

    config = load_config()
    configure_logging(config.log_level)
    _return_freed_memory()
    app = application(config, patient=True)
    threadpool_limits(1)  # a request's sums are too small to share out, and workers would compete
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(*COLLECTION_THRESHOLDS)
    return app


def _until_available(start: Callable[[], None]) -> None:
    """If a new worker gave up, uvicorn would stop the others, which can serve from memory."""
    # uvicorn's own handlers would only take note of a signal, and this loop would not end.
    handlers = {n: signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGTERM)}
    while True:
        try:
            start()
            break
        except UnavailableError as error:
            log.warning("a new worker is waiting: %s", error)
            time.sleep(RETRY_SECONDS)
        except TastemapError as error:
            log.error("a worker cannot start: %s", error)
            sys.exit(STARTUP_FAILURE)
    for number, handler in handlers.items():
        signal.signal(number, handler)


def _report_deaths() -> None:
    """uvicorn logs a worker's death among its routine messages, which are not shown."""

    def keep(record: logging.LogRecord) -> bool:
        if record.getMessage().endswith(" died"):
            log.error("a worker died, and is being replaced: %s", record.getMessage())
        return record.levelno > logging.INFO

    supervisor = logging.getLogger("uvicorn.error")
    supervisor.setLevel(logging.INFO)
    supervisor.addFilter(keep)


def _return_freed_memory() -> None:
    """Once a large array has been freed, glibc would keep up to 64 MB idle for each thread."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, KEPT_FREE_BYTES // 2)


def check_address(config: Config, host: str, port: int) -> int:
    """Refuse early what the server would fail on later. Gives the port; 0 finds a free one."""
    from tastemap.api.access import HOW_TO_SET_A_KEY, is_loopback

    if not config.api_key and not is_loopback(host):
        raise InputError(HOW_TO_SET_A_KEY)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise ConflictError(f"Cannot listen on {host}:{port}: {reason}. Try --port.") from None


def serve(
    config: Config,
    host: str,
    port: int,
    workers: int = 1,
    with_scheduler: bool = True,
    on_ready: Callable[[], None] | None = None,
) -> None:
    from tastemap.jobs.scheduler import scheduling_in_background
    from tastemap.store.database import open_database
    from tastemap.store.models import check_active_format

    configure_logging(config.log_level)
    database = open_database(config.database_url)
    check_active_format(database)
    os.environ.update(config.environment())
    with ExitStack() as stack:
        if workers > 1:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tastemap-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            _report_deaths()
        if with_scheduler:
            stack.enter_context(scheduling_in_background(database, config))
        announce = on_ready or partial(log.info, "listening", extra={"host": host, "port": port})
        threading.Thread(target=_when_listening, args=[host, port, announce], daemon=True).start()
        uvicorn.run(
            "tastemap.server:worker_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            # psycopg cannot use the event loop that Windows has by default.
            loop="asyncio:SelectorEventLoop" if sys.platform == "win32" else "auto",
            http=BoundedHead,
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )


def _when_listening(host: str, port: int, announce: Callable[[], None]) -> None:
    while True:
        with suppress(OSError), socket.create_connection((host, port)):
            break
        time.sleep(0.05)
    announce()
