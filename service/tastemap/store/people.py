"""Whose rows a write holds: users, and the guests' orders and visitors in `anonymous`.

A person's key is a user's key, or minus a key of `anonymous`.
"""

import hmac
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import Column, ColumnElement, Connection, bindparam, select

from tastemap import limits
from tastemap.records import MICROSECOND, NO_TIME, Ints, Mask, to_microseconds
from tastemap.store.database import Database
from tastemap.store.journal import Write
from tastemap.store.keys import ensure_keys
from tastemap.store.schema import anonymous, erasures, users
from tastemap.store.state import read_secret
from tastemap.store.tracking import Viewer

# How a name in `anonymous` begins. What the read key posts is kept apart, as anyone can send it.
GUEST, PAGE, VISITOR = "guest:", "page:", "visitor:"
IS_VISITOR = anonymous.c.name >= PAGE  # guests sort first


class People(NamedTuple):
    """One entry for each person of a source."""

    keys: Ints
    new: Mask
    erased_at: Ints

    def were_erased(self, people: Ints, times: Ints) -> Mask:
        """Which rows may be older than their person's erasure."""
        cutoffs = self.erased_at[people]
        return np.asarray((cutoffs != NO_TIME) & (times <= cutoffs))


def add_people(
    write: Write,
    rows: Callable[[], Iterable[tuple[Ints, Ints]]],
    local_times: bool,
    user_ids: Sequence[str],
    names: Sequence[str] = (),
) -> People:
    """Users, then the `names` of the anonymous. `rows` gives batches of people and times."""
    database, connection, count = write.database, write.connection, len(user_ids) + len(names)
    hold_off_erasure(database, connection, long=bool(write.import_id))
    people = People(np.zeros(count, np.int32), np.zeros(count, bool), np.full(count, NO_TIME))
    erased: dict[bytes, datetime] = {}
    if write.import_id and (erased := dict(connection.execute(select(erasures)).all())):
        for row, digest in enumerate(erasure_digests(connection, user_ids, names)):
            if digest in erased:
                people.erased_at[row] = to_microseconds(erased[digest]) + doubt(local_times)
    wanted = people.erased_at == NO_TIME  # an erased id must not even reach its table
    if not wanted.all():
        for numbers, times in rows():
            wanted[numbers[~people.were_erased(numbers, times)]] = True
    known, others = np.split(np.flatnonzero(wanted), [wanted[: len(user_ids)].sum()])
    people.keys[known], people.new[known] = write.user_keys([user_ids[n] for n in known.tolist()])
    names = [names[n - len(user_ids)] for n in others.tolist()]
    keys, people.new[others] = ensure_keys(database, connection, anonymous.c.name, names)
    people.keys[others] = -keys
    return people


def doubt(local_times: bool) -> int:
    """Microseconds by which a row must be dated after a removal, to be surely newer than it."""
    return limits.EASTMOST_ZONE // MICROSECOND if local_times else 0


def erasure_digests(
    connection: Connection, user_ids: Sequence[str], names: Sequence[str] = ()
) -> list[bytes]:
    secret = read_secret(connection)
    texts = [*user_ids, *("\0" + name for name in names)]  # no user's id has a NUL
    return [hmac.digest(secret, text.encode(), "sha256") for text in texts]


def hold_off_erasure(database: Database, connection: Connection, *, long: bool = False) -> None:
    """No one's rows are removed until this transaction ends.

    Long transactions have a lock of their own, so that an erasure waiting for an import does not
    make short writes queue behind it.
    """
    database.dialect.lock(connection, "long writes" if long else "short writes", shared=True)


def hold_off_writers(database: Database, connection: Connection) -> None:
    """The other side of `hold_off_erasure`."""
    database.dialect.lock(connection, "long writes")
    database.dialect.lock(connection, "short writes")


def among(column: Column[int], keys: Ints | Sequence[int]) -> ColumnElement[bool]:
    """Written into the statement, as there may be more keys than parameters allow."""
    listed = np.asarray(keys, np.int64).tolist()
    return column.in_(bindparam(None, listed, literal_execute=True))


def viewers_of(connection: Connection, keys: Ints) -> dict[int, Viewer]:
    """By person key. A guest is no viewer."""
    known = connection.execute(select(users).where(among(users.c.key, keys[keys > 0])))
    viewers = {key: Viewer("user", user_id) for key, user_id in known}
    others = select(anonymous).where(among(anonymous.c.key, -keys[keys < 0]))
    return viewers | {
        -key: Viewer("visitor", name.removeprefix(VISITOR))
        for key, name in connection.execute(others)
        if name.startswith(VISITOR)
    }


def visitor_ids(connection: Connection) -> dict[int, str]:
    """Everyone's, by their keys in `anonymous`."""
    rows = connection.execute(select(anonymous).where(IS_VISITOR))
    return {key: name.partition(":")[2] for key, name in rows}
