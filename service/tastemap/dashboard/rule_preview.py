"""What a rule would do to a real list, before it is stored."""

from fastapi import APIRouter, Response

from tastemap.api.bodies import BoundedRoute
from tastemap.api.responses import json_response
from tastemap.api.service import ServiceDep
from tastemap.engine.options import Options
from tastemap.engine.rules import NewRule
from tastemap.engine.shelves import Page

router = APIRouter(route_class=BoundedRoute)


class Trial(Options):
    rule: NewRule
    page: Page


@router.post("/dashboard/rule-preview")
def preview(service: ServiceDep, trial: Trial) -> Response:
    """Nothing is tracked. The rule counts as begun, and the stored ones hold as they do now."""
    engine, rule = service.engine, trial.rule
    before, after = (engine.page(trial.page, each)[0].document() for each in (None, rule))
    catalogue = service.cache.recommender.catalogue
    matches = int(catalogue.passing(rule.items, catalogue.listed).sum())
    return json_response({"before": before, "after": after, "matches": matches})
