"""What Tastemap relies on in a PostgreSQL session, whatever the server or a pooler hands it."""

import os
from typing import Any

from sqlalchemy import URL

from tastemap.errors import InputError

KEEPALIVES = {"keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3}
CONNECT_SECONDS = 3

SETTINGS = {
    "default_transaction_isolation": "read committed",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "idle_session_timeout": "0",
    "transaction_timeout": "0",
    "DateStyle": "ISO",
    "TimeZone": "UTC",
    "extra_float_digits": "3",
    "jit": "off",
    # These free the locks of a client whose machine has vanished.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
}
_SINCE_VERSION = {"idle_session_timeout": 140_000, "transaction_timeout": 170_000}
# Any other value makes a commit at least as safe as "on" does on one machine, so it stays.
_DURABLE = "CASE current_setting('synchronous_commit') WHEN 'off' THEN {} END"

BACKEND_PID = "SELECT pg_backend_pid()"


def connect_arguments(url: URL) -> dict[str, Any]:
    """Those that go beside the URL's own, which win. Refuses an option that libpq lacks."""
    from psycopg import pq

    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    if unknown := sorted(url.query.keys() - known):
        raise InputError(
            f"TASTEMAP_DATABASE_URL has the option {unknown[0]!r}, which PostgreSQL does not know. "
            "Remove it. Usual ones are sslmode, connect_timeout and options."
        )
    seconds = url.query.get("connect_timeout", os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS))
    if not str(seconds).isdecimal():
        raise InputError(f"connect_timeout is a whole number of seconds, not {seconds!r}.")
    defaults = {name: value for name, value in KEEPALIVES.items() if name not in url.query}
    return defaults | {"connect_timeout": seconds, "client_encoding": "utf8"}


def is_pooled(connection: Any, backend_pid: int) -> bool:
    """A pooler such as PgBouncer announces a process id of its own making.

    Behind one, each transaction may get another session, which other programs share. So nothing
    may outlive a transaction: no setting, no lock and no prepared statement.
    """
    return bool(connection.info.backend_pid != backend_pid)


def settings_statement(connection: Any, *, local: bool, **more: object) -> str:
    """Applies SETTINGS and `more` to the session, or if `local` to the transaction alone."""

    def setting(name: str, value: object) -> str:
        return f"set_config('{name}', '{value}', {local})"

    calls = [
        setting(name, value)
        for name, value in (SETTINGS | more).items()
        if connection.info.server_version >= _SINCE_VERSION.get(name, 0)
    ]
    return f"SELECT {', '.join(calls)}, {_DURABLE.format(setting('synchronous_commit', 'on'))}"
