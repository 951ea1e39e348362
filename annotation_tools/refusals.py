"""The ways in which the review server says no. Any other FarlaneError is a bad request."""

from farlane.storage.errors import FarlaneError


class Refusal(FarlaneError):
    status: int


class NotSignedIn(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """Somebody else changed the same thing first."""

    status = 409
