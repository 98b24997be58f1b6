"""The root of the exception family. Every message names the thing at fault."""


class LinkwrightError(Exception):
    """A failure that the user can act on. The edges show its message and no traceback."""


class KnowledgeBaseError(LinkwrightError):
    """A knowledge base cannot be read or reached."""
