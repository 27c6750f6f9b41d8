"""Hold a process still in the middle of a transaction, by a trigger in its database."""

import itertools
import sqlite3
from contextlib import closing, contextmanager, suppress

import psutil
import psycopg

from tests.faults.load import execute
from tests.support.processes import eventually

_lock_numbers = itertools.count(1)


class Stall:
    def __init__(self, connection, number):
        self._connection, self._number = connection, number

    def wait(self):
        """Until a process is held. Gives the label of the row that it was writing."""
        waiting = """SELECT application_name, client_port FROM pg_locks
            JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND objid = %s AND NOT granted"""
        label, self._port = eventually(
            lambda: self._connection.execute(waiting, [self._number]).fetchone()
        )
        return label

    def process(self):
        """The one that is held, among those that this test started."""
        self.wait()
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if any(socket.laddr.port == self._port for socket in process.net_connections()):
                    return process
        raise AssertionError("the stalled connection belongs to no process of this test")


@contextmanager
def stalling(database_url, event, when="true", label="''"):
    """On PostgreSQL, `event` (such as "INSERT ON ratings") waits until this block ends."""
    number = next(_lock_numbers)
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(f"""
            SELECT pg_advisory_lock({number});
            CREATE FUNCTION stall_{number}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                PERFORM set_config('application_name', {label}, true);
                PERFORM pg_advisory_xact_lock_shared({number});
                RETURN NEW;
            END $$;
            CREATE TRIGGER stall_{number} BEFORE {event} FOR EACH ROW WHEN ({when})
            EXECUTE FUNCTION stall_{number}()""")
        yield Stall(connection, number)


@contextmanager
def spinning(database_url, event, when="true"):
    """SQLite's triggers cannot wait, so this one counts until its process is killed."""
    count = "SELECT count(*) FROM ratings, ratings AS b, ratings AS c"
    execute(database_url, f"CREATE TRIGGER spin BEFORE {event} WHEN {when} BEGIN {count}; END")
    yield
    execute(database_url, "DROP TRIGGER spin")


def wait_for_long_write(database_url):
    def taken():
        with closing(
            sqlite3.connect(database_url.removeprefix("sqlite:///"), timeout=1)
        ) as connection:
            try:
                connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True

    eventually(taken)
