"""Tracked lists: who was shown what, and where."""

import hmac
import secrets
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection, select
from sqlalchemy.sql import ColumnElement

from tastemap.records import Ints, to_microseconds
from tastemap.store.schema import KEY, lists

LOGS_LOCK = "logs"  # shared by those who add clicks; a roll-up has it alone


class Viewer(NamedTuple):
    """A user and a visitor with the same id are different people."""

    kind: Literal["user", "visitor"]
    id: str

    @classmethod
    def of(cls, user_id: str | None, visitor_id: str | None) -> Viewer | None:
        if user_id:
            return cls("user", user_id)
        return cls("visitor", visitor_id) if visitor_id else None

    def digest(self, secret: bytes) -> bytes:
        """What the logs hold in place of the id."""
        return keyed_digest(secret, f"{self.kind}\0{self.id}")


class TrackedList(NamedTuple):
    """A row of `lists`."""

    list_id: str
    day: str
    placement: str
    model_id: int
    experiment_id: int
    variant: str
    viewer: bytes | None
    first_position: int
    length: int
    item_keys: bytes
    model_keys: bytes | None
    model_scores: bytes | None


def keyed_digest(secret: bytes, text: str) -> bytes:
    return hmac.digest(secret, text.encode(), "sha256")[:16]


def new_list_id(now: datetime) -> str:
    """The time, so that ids sort by age, then 128 random bits, so that none can be guessed."""
    return _id_prefix(now) + secrets.token_hex(16)


def shown_before(moment: datetime) -> ColumnElement[bool]:
    return lists.c.list_id < _id_prefix(moment)


def _id_prefix(moment: datetime) -> str:
    return f"{to_microseconds(moment) // 1000:012x}"


def unpack_keys(packed: bytes) -> Ints:
    return np.frombuffer(packed, KEY)


def has_lists(connection: Connection) -> bool:
    return connection.scalar(select(lists.c.list_id).limit(1)) is not None
