from typing import Annotated, Any

from fastapi import APIRouter, Body

from tastemap.api.bodies import BoundedRoute
from tastemap.api.parameters import Number
from tastemap.api.schemas import Rule, Rules
from tastemap.api.service import ServiceDep, WriterDep
from tastemap.engine.rules import NewRule, RuleChange
from tastemap.store import rules

router = APIRouter(prefix="/v1/rules", tags=["rules"], route_class=BoundedRoute)

_EXAMPLE = {"name": "Sold out", "action": "block", "filters": {"attr.in_stock": False}}


@router.post("", response_model=Rule)
def add_rule(service: WriterDep, rule: Annotated[NewRule, Body(examples=[_EXAMPLE])]) -> Any:
    """Pin, boost, bury or block items, on one placement or on every list and export."""
    added = rules.add_rule(service.database, rule.model_dump())
    service.refresh_models()
    return added


@router.get("", response_model=Rules)
def list_rules(service: ServiceDep) -> Any:
    """Oldest first, also those that have ended."""
    with service.database.read() as connection:
        return {"rules": rules.list_rules(connection)}


@router.get("/{rule_id}", response_model=Rule)
def read_rule(service: ServiceDep, rule_id: Number) -> Any:
    with service.database.read() as connection:
        return rules.read_rule(connection, rule_id)


@router.patch("/{rule_id}", response_model=Rule)
def change_rule(
    service: WriterDep,
    rule_id: Number,
    change: Annotated[RuleChange, Body(examples=[{"placement": "home"}])],
) -> Any:
    """Change some fields."""
    changed = rules.change_rule(service.database, rule_id, change.applied_to)
    service.refresh_models()
    return changed


@router.delete("/{rule_id}", status_code=204)
def delete_rule(service: WriterDep, rule_id: Number) -> None:
    rules.delete_rule(service.database, rule_id)
    service.refresh_models()
