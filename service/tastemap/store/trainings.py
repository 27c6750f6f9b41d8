"""The queue of fits. Whoever runs one holds the `fit` lock, which dies with its process."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, select, update

from tastemap.errors import ConflictError, NotFoundError
from tastemap.store.database import Database
from tastemap.store.rows import FitOptions, SchedulerStatus, TrainingRow, Trigger, typed
from tastemap.store.schema import trainings
from tastemap.store.state import read_note

FIT_LOCK = "fit"
KEPT_TRAININGS = 1_000
HEARTBEAT_NOTE = "scheduler"
SCHEDULER_SILENCE = timedelta(seconds=15)  # five missed heartbeats

KILLED = "The fit ended before it finished: it was killed, perhaps for lack of memory."
STOPPED = "The fit was stopped before it finished."


def queue_training(
    database: Database,
    trigger: Trigger,
    options: FitOptions,
    now: datetime,
    tick: datetime | None = None,
) -> int:
    """An equal request that is still waiting, or this tick's, serves for this one too."""
    with database.write() as connection:
        database.dialect.lock(connection, "trainings")
        pending = list_trainings(connection, "queued")
        if trigger == "first":  # another scheduler may have got there a moment ago
            pending += list_trainings(connection, "running")
        for waiting in pending:
            if waiting["options"] == options and waiting["trigger"] == trigger:
                return waiting["training_id"]
        same_tick = select(trainings.c.training_id).where(trainings.c.tick == tick)
        if tick and (fired := connection.scalar(same_tick)):
            return int(fired)
        return _insert(connection, "queued", trigger, options, now, tick=tick)


def _insert(
    connection: Connection,
    state: str,
    trigger: Trigger,
    options: FitOptions,
    now: datetime,
    **more: datetime | None,
) -> int:
    row = {"state": state, "trigger": trigger, "options": options, "queued_at": now, **more}
    statement = trainings.insert().values(row).returning(trainings.c.training_id)
    training_id: int = connection.execute(statement).scalar_one()
    old = trainings.c.training_id <= training_id - KEPT_TRAININGS
    connection.execute(delete(trainings).where(old, trainings.c.finished_at.is_not(None)))
    return training_id


def start_training(
    database: Database, now: datetime, options: FitOptions | None = None
) -> TrainingRow | None:
    """Start a new training with `options`, or else the oldest queued one. Needs the fit lock."""
    with database.write() as connection:
        _fail_running(connection, now, KILLED)
        if options is not None:
            training_id = _insert(connection, "running", "command", options, now)
        elif queued := list_trainings(connection, "queued"):
            training_id = queued[-1]["training_id"]
        else:
            return None
        own = update(trainings).where(trainings.c.training_id == training_id)
        connection.execute(own.values(state="running", started_at=now))
        return read_training(connection, training_id)


def update_training(connection: Connection, training_id: int, **values: object) -> None:
    """Refuses once the training was given up for dead: by then another fit may be running."""
    own = trainings.c.training_id == training_id, trainings.c.state == "running"
    if not connection.execute(update(trainings).where(*own).values(values)).rowcount:
        raise ConflictError("The fit lost its connection to the database and was called off.")


def finish_training(connection: Connection, training_id: int, state: str, **more: object) -> None:
    update_training(connection, training_id, state=state, finished_at=datetime.now(UTC), **more)


def fail_abandoned(database: Database, now: datetime, error: str = KILLED) -> None:
    """A training that says it is running, while nobody holds the fit lock, was killed."""
    with database.read() as connection:
        if not list_trainings(connection, "running"):
            return
    with database.hold(FIT_LOCK, wait=False) as nobody_is_fitting:
        if nobody_is_fitting:
            with database.write() as connection:
                _fail_running(connection, now, error)


def _fail_running(connection: Connection, now: datetime, error: str) -> None:
    running = update(trainings).where(trainings.c.state == "running")
    connection.execute(running.values(state="failed", error=error, finished_at=now))


def list_trainings(
    connection: Connection, state: str | None = None, limit: int | None = None
) -> list[TrainingRow]:
    """Newest first."""
    query = select(trainings).order_by(trainings.c.training_id.desc()).limit(limit)
    if state:
        query = query.where(trainings.c.state == state)
    return typed(TrainingRow, connection.execute(query))


def read_training(connection: Connection, training_id: int) -> TrainingRow:
    query = select(trainings).where(trainings.c.training_id == training_id)
    for row in typed(TrainingRow, connection.execute(query)):
        return row
    raise NotFoundError(f"There is no training {training_id}.")


def scheduler_status(connection: Connection, now: datetime) -> SchedulerStatus:
    """Whether any scheduler has been heard from lately, and when it will next look for changes."""
    heartbeat = read_note(connection, HEARTBEAT_NOTE)
    alive = heartbeat and now - datetime.fromisoformat(heartbeat["seen_at"]) < SCHEDULER_SILENCE
    next_run_at = awaited_tick(connection) if alive else None
    return {"scheduler_alive": bool(alive), "next_run_at": next_run_at}


def awaited_tick(connection: Connection) -> datetime | None:
    """The tick that the scheduler last heard from was waiting for."""
    heartbeat = read_note(connection, HEARTBEAT_NOTE)
    return datetime.fromisoformat(heartbeat["next_run_at"]) if heartbeat else None
