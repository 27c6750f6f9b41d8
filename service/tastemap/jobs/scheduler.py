"""Queues a fit when one is due, and runs queued fits in a child process. Any number may run."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from tastemap.config import Config
from tastemap.errors import UnavailableError
from tastemap.jobs.cron import Cron
from tastemap.store import models, trainings
from tastemap.store.database import Database
from tastemap.store.expiry import has_visitors
from tastemap.store.histories import has_activity
from tastemap.store.state import read_versions, write_note
from tastemap.store.tracking import has_lists

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
STOP_SECONDS = 3  # a fit notices a signal only between two of its numeric steps
LOCK_RELEASE_SECONDS = 0.2  # for the database to notice that a process has gone
HEARTBEAT = timedelta(seconds=3)
FIRST_FIT_RETRY = timedelta(seconds=30)  # so that a first fit that keeps failing does not spin


class Scheduler:
    def __init__(self, database: Database, config: Config, now: datetime) -> None:
        self.database, self.config = database, config
        self.cron = Cron(config.retrain_cron, config.timezone)
        self.next_tick = self.cron.next_after(now)
        self._last_heartbeat: datetime | None = None
        self._logs_due = False
        self._child: subprocess.Popen[bytes] | None = None

    def queue_due_fits(self, now: datetime) -> None:
        """A tick that finds the database down, or no scheduler running, fires on the next call."""
        trainings.fail_abandoned(self.database, now)
        with self.database.read() as connection:
            if not self._last_heartbeat:
                awaited = trainings.awaited_tick(connection)
                self.next_tick = awaited if awaited and awaited <= now else self.next_tick
            first = _needs_first_fit(connection, now)
            due = now >= self.next_tick and _has_changed(connection)
            self._logs_due |= now >= self.next_tick and (
                has_lists(connection) or has_visitors(connection)
            )
        if first:
            trainings.queue_training(self.database, "first", {}, now)
        elif due:
            trainings.queue_training(self.database, "schedule", {}, now, self.next_tick)
        if ticked := now >= self.next_tick:
            self.next_tick = self.cron.next_after(now)
        if ticked or not self._last_heartbeat or now - self._last_heartbeat >= HEARTBEAT:
            self._write_heartbeat({"seen_at": now, "next_run_at": self.next_tick})
            self._last_heartbeat = now

    def start_queued_fit(self) -> None:
        """The child also sees to the logs, so a tick starts one even with no fit to run."""
        if self._child and self._child.poll() is None:
            return
        with self.database.read() as connection:
            queued = trainings.list_trainings(connection, "queued")
            running = trainings.list_trainings(connection, "running")
        if (queued or self._logs_due) and not running:
            self._logs_due = False
            command = [sys.executable, "-P", "-m", "tastemap.jobs.queued_fit"]
            self._child = subprocess.Popen(command, env=os.environ | self.config.environment())

    def run(self, stop: threading.Event) -> None:
        log.info("scheduler started", extra={"next_run_at": self.next_tick})
        try:
            while not stop.is_set():
                try:
                    self.queue_due_fits(datetime.now(UTC))
                    self.start_queued_fit()
                except UnavailableError as error:
                    log.warning("scheduler is waiting: %s", error)
                    stop.wait(2)
                except Exception:
                    log.exception("scheduler step failed")
                stop.wait(POLL_SECONDS)
        finally:
            self.stop_child()

    def stop_child(self) -> None:
        if not (child := self._child) or child.poll() is not None:
            return
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(STOP_SECONDS)
        child.kill()
        if child.wait() not in (0, 128 + signal.SIGTERM):  # it had no chance to say so itself
            time.sleep(LOCK_RELEASE_SECONDS)
            with suppress(UnavailableError):
                trainings.fail_abandoned(self.database, datetime.now(UTC), trainings.STOPPED)

    def _write_heartbeat(self, heartbeat: dict[str, Any]) -> None:
        with self.database.write() as connection:
            write_note(self.database, connection, trainings.HEARTBEAT_NOTE, heartbeat)


@contextmanager
def scheduling_in_background(database: Database, config: Config) -> Iterator[None]:
    scheduler, stop = Scheduler(database, config, datetime.now(UTC)), threading.Event()
    thread = threading.Thread(target=scheduler.run, args=[stop], name="scheduler", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(STOP_SECONDS + 1)  # it stops the fit, unless it is waiting for the database
        scheduler.stop_child()


def _needs_first_fit(connection: Connection, now: datetime) -> bool:
    active = models.active_model(connection)  # one from text alone has seen no ratings
    if (active and (active["ratings"] or active["pinned"])) or not has_activity(connection):
        return False
    return all(
        last["finished_at"]
        and (last["trigger"] != "first" or now - last["finished_at"] > FIRST_FIT_RETRY)
        for last in trainings.list_trainings(connection, limit=1)
    )


def _has_changed(connection: Connection) -> bool:
    """Since the last fit that had its chance to serve: the same data would give it again."""
    versions, kept = read_versions(connection), models.list_models(connection)
    pinned = any(model["pinned"] for model in kept)
    judged = [model for model in kept if pinned or model["active"] or model["held_back"]]
    return has_activity(connection) and any(
        (last["ratings_version"], last["catalogue_version"]) != versions[:2] for last in judged[:1]
    )
