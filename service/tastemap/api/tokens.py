"""Tokens: the read key's rights, and those over one user's lists, ratings and interactions."""

import hmac
from datetime import datetime

import jwt

from tastemap.errors import UnauthorizedError
from tastemap.store.batching import user_reader
from tastemap.store.database import Database
from tastemap.store.state import read_secret
from tastemap.store.users import ensure_user

ALGORITHM = "HS256"
NO_VALID_KEY = "Send a valid key in the header `Authorization: Bearer KEY`."


class Tokens:
    """Signed, and not stored. One holds its user's key, which erasure retires for good."""

    def __init__(self, database: Database, api_key: str | None) -> None:
        self._database, self._api_key = database, api_key or ""
        self._user_id = user_reader(database)

    def open(self) -> None:
        """With the database's secret mixed in, a token is no help in guessing the API key."""
        with self._database.read() as connection:
            text = f"\0\0token\0{self._api_key}".encode()
            secret = hmac.digest(read_secret(connection), text, "sha256")
        self._signing_key = jwt.Key.load(secret, ALGORITHM)

    def issue(self, user_id: str, expires_at: datetime) -> str:
        claims = {"sub": str(ensure_user(self._database, user_id)), "exp": expires_at}
        return jwt.encode(claims, self._signing_key, ALGORITHM)

    async def user_of(self, token: bytes) -> str:
        try:
            claims = jwt.decode(token, self._signing_key, [ALGORITHM])
        except jwt.ExpiredSignatureError:
            raise UnauthorizedError("This token has expired. Ask for a new one.") from None
        except jwt.InvalidTokenError:
            raise UnauthorizedError(NO_VALID_KEY) from None
        if not (user_id := await self._user_id(int(claims["sub"]))):
            raise UnauthorizedError("This token's user has been erased.")
        return user_id
