"""Errors whose message is meant for the user, on the command line and over HTTP alike."""

NO_MODEL = "There is no model yet. Import ratings or interactions, then run `tastemap train`."


class TastemapError(Exception):
    """Says what went wrong and, where there is one, what to do next."""

    status = 500


class InputError(TastemapError):
    status = 422


class NotFoundError(TastemapError):
    status = 404


class ConflictError(TastemapError):
    """The request is well formed, but the service is in no state to carry it out."""

    status = 409


class UnavailableError(TastemapError):
    status = 503


class UnauthorizedError(TastemapError):
    status = 401


class ForbiddenError(TastemapError):
    status = 403


class TooManyError(TastemapError):
    status = 429


def needs_api_key(what: str) -> ForbiddenError:
    return ForbiddenError(f"{what} needs the API key.")
