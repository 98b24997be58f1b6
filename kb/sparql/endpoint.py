"""Sends queries to one endpoint: with credentials, within a deadline, and again if worth it."""

import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, OpenerDirector, Request, build_opener

from SPARQLWrapper import JSON, POST, SPARQLWrapper
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings
from kb.sparql.results import Row, read_rows

ATTEMPTS = 4
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
LARGEST_REPLY = 512 << 20
USER_AGENT = "Linkwright/0.1 (entity linking for INCEpTION)"

_TRANSIENT = frozenset({408, 425, 429, 500, 502, 503, 504})
_ADVICE = {
    401: "check the username and password, or the token",
    403: "this user may not read it",
    404: "check the URL's path",
    405: "the URL must be that of a SPARQL query service",
}
T = TypeVar("T")


class EndpointError(KnowledgeBaseError):
    def __init__(self, message: str, status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class TransientError(EndpointError):
    """Asking again may help."""


class Endpoint:
    """Thread-safe. `on_error` hears of each failure that is about to be retried."""

    def __init__(
        self,
        settings: KnowledgeBaseSettings,
        url: str,
        on_error: Callable[[str], None] | None = None,
    ) -> None:
        self.location = url.partition("?")[0]
        self._url = url
        self._settings = settings
        self._on_error = on_error
        self._credential = ""
        if settings.token:
            self._credential = "Bearer " + settings.token.get_secret_value().strip()
        elif settings.username:
            password = settings.password.get_secret_value() if settings.password else ""
            pair = f"{settings.username}:{password}"
            self._credential = "Basic " + b64encode(pair.encode()).decode()

    def select(self, query: str, deadline: float | None = None) -> list[Row]:
        """With a `time.monotonic` deadline, somebody is waiting, so there is one attempt only."""
        if self._settings.inception_project:
            # It takes the bare query as the body, and answers in XML alone.
            request = Request(self._url, query.encode())
            request.add_header("Content-Type", "text/plain; charset=utf-8")
            request.add_header("Accept", "application/sparql-results+xml")
        else:
            # SPARQLWrapper would send it through urllib's global opener, which hands credentials
            # to wherever a redirect points and knows no private CA. So it only words the request.
            wrapper = SPARQLWrapper(self._url, returnFormat=JSON)
            wrapper.setMethod(POST)
            wrapper.setOnlyConneg(True)
            wrapper.setQuery(query)
            request = wrapper._createRequest()
        return self._send(request, read_rows, deadline)

    def get(self, read: Callable[[bytes], T]) -> T:
        return self._send(Request(self._url, headers={"Accept": "application/json"}), read, None)

    def _send(self, request: Request, read: Callable[[bytes], T], deadline: float | None) -> T:
        request.add_header("User-Agent", USER_AGENT)
        if self._credential:
            request.add_header("Authorization", self._credential)
        if deadline is not None:
            return self._attempt(request, read, deadline)
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            wait=_pause,
            stop=lambda state: state.attempt_number >= ATTEMPTS or _pause(state) > LONGEST_PAUSE,
            before_sleep=self._report,
            reraise=True,
        )
        timeout = self._settings.timeout_seconds
        return retrying(lambda: self._attempt(request, read, time.monotonic() + timeout))

    def _report(self, state: RetryCallState) -> None:
        if self._on_error and state.outcome:
            self._on_error(str(state.outcome.exception()))

    def _attempt(self, request: Request, read: Callable[[bytes], T], deadline: float) -> T:
        opener = _opener(self._settings.ca_file)
        try:
            with opener.open(request, timeout=max(deadline - time.monotonic(), 0.001)) as response:
                if response.headers.get_content_type() == "text/html":
                    raise EndpointError(
                        f"{self.location} answers with a web page; "
                        "give the URL of the SPARQL query service"
                    )
                if "X-SQL-State" in response.headers:
                    raise TransientError(
                        f"{self.location} ran out of time and answered only in part"
                    )
                return read(self._read_body(response, deadline))
        except HTTPError as error:
            with error:
                raise self._refusal(error) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", None)
            reason = reason if isinstance(reason, Exception) else error
            if isinstance(reason, ssl.SSLCertVerificationError):
                raise EndpointError(
                    f"The certificate of {self.location} is not trusted ({reason.verify_message}); "
                    "name its authority in ca_file"
                ) from None
            raise TransientError(f"{self.location} does not answer: {self._hide(reason)}") from None
        except ValueError as error:
            raise TransientError(
                f"The reply of {self.location} is cut off or no query result: {self._hide(error)}"
            ) from None

    def _read_body(self, response: HTTPResponse, deadline: float) -> bytes:
        """In pieces, because a socket's timeout starts anew with every byte that trickles in."""
        body = bytearray()
        while piece := response.read1(1 << 20):
            body += piece
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")
            if len(body) > LARGEST_REPLY:
                raise EndpointError(f"A reply of {self.location} is over {LARGEST_REPLY >> 20} MB")
        return bytes(body)

    def _refusal(self, error: HTTPError) -> EndpointError:
        detail = _ADVICE.get(error.code, "")
        if 300 <= error.code < 400:
            target = urlsplit(error.headers.get("Location", ""))
            target = target._replace(netloc=target.netloc.rpartition("@")[2], query="", fragment="")
            detail = f"redirects are not followed, so set the source to {target.geturl()}"
        elif not detail and error.headers.get_content_type() != "text/html":
            with suppress(OSError, HTTPException):
                detail = error.read1(4096).decode(errors="replace").strip().partition("\n")[0]
        message = f"{self.location} answers {error.code}: {self._hide(detail or error.reason)}"
        kind = TransientError if error.code in _TRANSIENT else EndpointError
        return kind(message, error.code, _seconds(error.headers.get("Retry-After", "0")))

    def _hide(self, said: object) -> str:
        """Some servers quote the request in their complaint."""
        text = str(said)
        password = self._settings.password
        for secret in (
            self._credential.partition(" ")[2],
            password and password.get_secret_value(),
            urlsplit(self._url).query,
        ):
            text = text.replace(secret, "***") if secret else text
        return text[:300]


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


@cache
def _opener(ca_file: Path | None) -> OpenerDirector:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise EndpointError(f"The ca_file {ca_file} cannot be used: {error}") from error
    return build_opener(_NoRedirects, HTTPSHandler(context=context))


def _pause(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0.0)
    return max(asked, FIRST_PAUSE * 2 ** (state.attempt_number - 1))


def _seconds(retry_after: str) -> float:
    try:
        if retry_after.strip().isdigit():
            return float(retry_after)
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return 0.0
