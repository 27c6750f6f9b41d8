"""Rules. Each change advances the version of the models, by which servers notice it."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from tastemap import limits
from tastemap.errors import ConflictError, NotFoundError
from tastemap.store.database import Database
from tastemap.store.models import lock_models
from tastemap.store.rows import RuleRow, typed
from tastemap.store.schema import rules


def list_rules(connection: Connection) -> list[RuleRow]:
    """Oldest first."""
    return typed(RuleRow, connection.execute(select(rules).order_by(rules.c.rule_id)))


def read_rule(connection: Connection, rule_id: int) -> RuleRow:
    for row in typed(RuleRow, connection.execute(select(rules).filter_by(rule_id=rule_id))):
        return row
    raise NotFoundError(f"There is no rule {rule_id}.")


def add_rule(database: Database, fields: Mapping[str, Any]) -> RuleRow:
    with database.write() as connection:
        lock_models(connection)
        if connection.execute(select(func.count(rules.c.rule_id))).scalar_one() >= limits.RULES:
            raise ConflictError(f"There are {limits.RULES:,} rules already. Delete one first.")
        return typed(RuleRow, connection.execute(insert(rules).values(fields).returning(rules)))[0]


def change_rule(
    database: Database, rule_id: int, changed: Callable[[dict[str, Any]], Mapping[str, Any]]
) -> RuleRow:
    """`changed` is given its stored fields, and returns the new ones."""
    with database.write() as connection:
        lock_models(connection)
        stored = {n: v for n, v in read_rule(connection, rule_id).items() if n != "rule_id"}
        connection.execute(update(rules).filter_by(rule_id=rule_id).values(changed(stored)))
        return read_rule(connection, rule_id)


def delete_rule(database: Database, rule_id: int) -> None:
    with database.write() as connection:
        lock_models(connection)
        read_rule(connection, rule_id)
        connection.execute(delete(rules).filter_by(rule_id=rule_id))
