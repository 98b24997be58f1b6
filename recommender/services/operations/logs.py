"""One log format for the service and its libraries, free of tokens and of document text."""

import logging
import re
import sys
import traceback
from collections.abc import Iterable

import structlog
from structlog.typing import EventDict, Processor

from recommender.settings import Settings

_TOKEN_IN_PATH = re.compile(r"(?<=/t/)[^/\s]+|(?<=Bearer )\S+", re.IGNORECASE)


def configure_logging(settings: Settings, tokens: Iterable[str] = ()) -> None:
    secrets = sorted(tokens, key=len, reverse=True)

    def mask(_: object, __: str, event: EventDict) -> EventDict:
        for name, value in event.items():
            if isinstance(value, str) and name not in {"timestamp", "level"}:
                value = _TOKEN_IN_PATH.sub("***", value)
                for secret in secrets:
                    value = value.replace(secret, "***")
                event[name] = value
        return event

    renderer: Processor = structlog.processors.JSONRenderer()
    if settings.log_format == "text":
        renderer = structlog.dev.ConsoleRenderer(colors=False, pad_event_to=0, sort_keys=False)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.contextvars.merge_contextvars,
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(),
                structlog.processors.TimeStamper("iso"),
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.ExceptionRenderer(_frames_only),
                mask,
                renderer,
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("recommender", "kb"):
        logging.getLogger(package).setLevel(settings.log_level.upper())


def _frames_only(exc_info: structlog.typing.ExcInfo) -> str:
    """A traceback without the message, where an unforeseen error may quote the text at fault."""
    kind, error, frames = exc_info
    cause = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
    return f"Traceback:\n{''.join(traceback.format_tb(frames))}{kind.__name__}{cause}"
