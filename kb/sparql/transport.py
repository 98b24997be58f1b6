"""Sends one HTTP request with a source's credentials, and says why it failed."""

import html
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib import request as urllib
from urllib.error import HTTPError
from urllib.parse import urlsplit

from SPARQLWrapper import SPARQLWrapper

from kb.archives import read_unpacked
from kb.errors import KnowledgeBaseError
from kb.settings import KnowledgeBaseSettings

LARGEST_REPLY = 512 << 20

_TRANSIENT = frozenset({408, 425, 429, 500, 502, 503, 504})
_ADVICE = {
    401: "check the username and password, or the token",
    403: "this client may not read it",
    404: "check the URL's path",
    405: "the URL must be that of a SPARQL query service",
}
_MARKUP = re.compile(r"(?is)<(head|style|script)\b.*?</\1>|<[^<>]*>")
# Blazegraph and QLever repeat the query before they give the reason.
_BURIED_REASON = re.compile(
    r'(?m)^java\.[\w.]+(?:Exception|Error).*|"exception": ?"(?:[^"\\]|\\.)*'
)
_wants_digest: dict[str, bool] = {}


class EndpointError(KnowledgeBaseError):
    def __init__(self, message: str, status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class TransientError(EndpointError):
    """Asking again may help."""


class Transport:
    """Thread-safe. Credentials go to the source's own server, and to no other."""

    def __init__(self, settings: KnowledgeBaseSettings, url: str) -> None:
        self.url = url
        self.location = url.partition("?")[0]
        self._settings = settings
        self._password = settings.password.get_secret_value() if settings.password else ""
        self._credential = ""
        if urlsplit(url)[:2] != urlsplit(settings.source)[:2]:
            return
        if settings.token:
            self._credential = "Bearer " + settings.token.get_secret_value().strip()
        elif settings.username:
            pair = f"{settings.username}:{self._password}"
            self._credential = "Basic " + b64encode(pair.encode()).decode()

    def send(self, request: urllib.Request | SPARQLWrapper, deadline: float) -> bytes:
        """The reply's body. The deadline is by `time.monotonic`."""

        def open_request(request: urllib.Request) -> HTTPResponse:
            try:
                return self._open(request, deadline)
            except HTTPError as error:  # SPARQLWrapper would drop its headers.
                with error:
                    raise self._refusal(error) from None

        try:
            if isinstance(request, SPARQLWrapper):
                response = _query(request, open_request)
            else:
                response = open_request(request)
            with response:
                return self._body(response, deadline)
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", None)
            reason = reason if isinstance(reason, Exception) else error
            if isinstance(reason, ssl.SSLCertVerificationError):
                raise EndpointError(
                    f"The certificate of {self.location} is not trusted ({reason.verify_message}); "
                    "name its authority in ca_file"
                ) from None
            raise TransientError(f"{self.location} does not answer: {self.hide(reason)}") from None

    def hide(self, said: object) -> str:
        """Some servers quote the request in their complaint."""
        text = str(said)
        for secret in (
            self._credential.partition(" ")[2],
            self._password,
            urlsplit(self.url).query,
        ):
            text = text.replace(secret, "***") if secret else text
        return " ".join(text.split())[:300]

    def _open(
        self, request: urllib.Request, deadline: float, may_switch: bool = True
    ) -> HTTPResponse:
        """Basic is sent unasked, since many servers show anonymous users a part of their data."""
        contact = self._settings.contact or "entity linking for INCEpTION"
        request.add_header("User-Agent", f"Linkwright/0.1 ({contact})")
        request.add_header("Accept-Encoding", "gzip")
        handlers = [_NoRedirects(), urllib.HTTPSHandler(context=_tls(self._settings.ca_file))]
        basic = self._credential.startswith("Basic")
        digest = basic and _wants_digest.get(self.url, self.location.endswith("/sparql-auth"))
        if digest:
            passwords = urllib.HTTPPasswordMgrWithDefaultRealm()
            passwords.add_password(None, self.url, str(self._settings.username), self._password)
            handlers += [_Digest(passwords)]
        elif self._credential:
            request.add_header("Authorization", self._credential)
        timeout = max(deadline - time.monotonic(), 0.001)
        try:
            return urllib.build_opener(*handlers).open(request, timeout=timeout)
        except HTTPError as error:
            challenge = error.headers.get("WWW-Authenticate", "") if error.headers else ""
            wanted = challenge.partition(" ")[0].lower()
            if not (basic and may_switch) or wanted != ("basic" if digest else "digest"):
                raise
            error.close()
        _wants_digest[self.url] = not digest
        request.remove_header("Authorization")
        return self._open(request, deadline, may_switch=False)

    def _body(self, response: HTTPResponse, deadline: float) -> bytes:
        if response.headers.get_content_type() == "text/html":
            raise EndpointError(
                f"{self.location} answers with a web page; give the URL of the service itself"
            )
        if "X-SQL-State" in response.headers:
            raise TransientError(f"{self.location} ran out of time and answered only in part")
        # In pieces, because a socket's timeout starts anew with every byte that trickles in.
        body = bytearray()
        while piece := response.read1(1 << 20):
            body += piece
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")
            if len(body) > LARGEST_REPLY:
                raise EndpointError(f"A reply of {self.location} is over {LARGEST_REPLY >> 20} MB")
        return read_unpacked(bytes(body))

    def _refusal(self, error: HTTPError) -> EndpointError:
        headers: Any = error.headers or {}
        advice = _ADVICE.get(error.code, "")
        if 300 <= error.code < 400:
            target = urlsplit(headers.get("Location", ""))
            target = target._replace(netloc=target.netloc.rpartition("@")[2], query="", fragment="")
            advice = f"redirects are not followed, so set the source to {target.geturl()}"
        reason = self.hide(_stated_reason(error) or error.reason)
        message = f"{self.location} answers {error.code}: {reason}"
        if retry_after := _seconds(headers.get("Retry-After", "0")):
            advice = f"it asks for a pause of {retry_after:.0f} s"
        kind = TransientError if error.code in _TRANSIENT or retry_after else EndpointError
        return kind(f"{message} ({advice})" if advice else message, error.code, retry_after)


class _NoRedirects(urllib.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


class _Digest(urllib.HTTPDigestAuthHandler):
    """Answers one challenge, where urllib would try a wrong password six times."""

    def http_error_401(self, request: urllib.Request, *arguments: Any) -> Any:
        if request.has_header("Authorization"):
            return None
        return super().http_error_401(request, *arguments)


class _SharedOpener(urllib.OpenerDirector):
    """SPARQLWrapper sends through urllib's global opener, which knows no private authority and
    hands credentials to wherever a redirect points. This one passes our queries back to us."""

    ours: ContextVar[Callable[[urllib.Request], HTTPResponse]] = ContextVar("open_request")

    def open(self, fullurl: Any, *arguments: Any, **options: Any) -> Any:
        if open_request := self.ours.get(None):
            return open_request(fullurl)
        return urllib.build_opener().open(fullurl, *arguments, **options)


def _query(
    wrapper: SPARQLWrapper, open_request: Callable[[urllib.Request], HTTPResponse]
) -> HTTPResponse:
    urllib.install_opener(_SharedOpener())
    token = _SharedOpener.ours.set(open_request)
    try:
        return wrapper.query().response
    finally:
        _SharedOpener.ours.reset(token)


@cache
def _tls(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise EndpointError(f"The ca_file {ca_file} cannot be used: {error}") from error


def _stated_reason(error: HTTPError) -> str:
    with suppress(OSError, HTTPException, ValueError, AttributeError):
        text = read_unpacked(error.read(1 << 18)).decode(errors="replace")
        if error.headers.get_content_type() == "text/html":
            return html.unescape(_MARKUP.sub(" ", text[:20_000])).strip()
        buried = _BURIED_REASON.search(text)
        return buried[0] if buried else text.strip()
    return ""


def _seconds(retry_after: str) -> float:
    try:
        if retry_after.strip().isdigit():
            return float(retry_after)
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return 0.0
