"""Kinds of refusal, which the web layer maps to statuses."""

from kb.errors import LinkwrightError


class InvalidInput(LinkwrightError):
    """A request, file or setting is malformed, or asks for something impossible."""


class NotFound(LinkwrightError):
    """The named thing does not exist."""


class Conflict(LinkwrightError):
    """The request contradicts what is stored."""


class TooLarge(LinkwrightError):
    """The input is past a stated limit."""


class Unavailable(LinkwrightError):
    """The service cannot do this now, but may later."""
