from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, ConfigDict, Field

from tastemap import limits
from tastemap.api.bodies import BoundedRoute
from tastemap.api.schemas import Token
from tastemap.api.service import WriterDep
from tastemap.inputs import Id

router = APIRouter(prefix="/v1/tokens", tags=["users"], route_class=BoundedRoute)


class TokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user_id: Id
    expires_in: int = Field(3600, ge=1, le=limits.TOKEN_SECONDS, description="Seconds; an hour")


@router.post("", response_model=Token)
def issue_token(
    service: WriterDep, asked: Annotated[TokenRequest, Body(examples=[{"user_id": "simulated-1"}])]
) -> Any:
    """A key for a signed-in page: the read key's rights, and this user's own lists and rows."""
    expires_at = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=asked.expires_in + 1)
    return {"token": service.tokens.issue(asked.user_id, expires_at), "expires_at": expires_at}
