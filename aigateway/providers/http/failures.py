"""Turns what goes wrong on the wire into errors that hold no key."""

import logging
import socket
import ssl
from contextvars import ContextVar
from types import UnionType

import httpx
from django.utils.translation import gettext_noop

from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure


class UnsendableHeader(Exception):
    pass


class NotHttp(Exception):
    pass


Rule = tuple[type[Exception] | UnionType, ProviderFailure, bool, str]

TimedOut = TimeoutError | httpx.TimeoutException
Broken = OSError | httpx.TransportError
Dropped = httpx.NetworkError | httpx.RemoteProtocolError
NotConnected = httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError

# The first match gives the reason, whether to try again, and the message.
BEFORE_SENDING: list[Rule] = [
    (
        httpx.ProxyError,
        ProviderFailure.CONNECTION_FAILED,
        True,
        gettext_noop(
            "The proxy did not connect to the provider. Check HTTPS_PROXY, and that the proxy "
            "allows this host."
        ),
    ),
    (
        UnsendableHeader | httpx.LocalProtocolError,
        ProviderFailure.CONNECTION_FAILED,
        False,
        gettext_noop("The API key or a header holds a character that cannot be sent."),
    ),
    (
        ssl.SSLCertVerificationError,
        ProviderFailure.CONNECTION_FAILED,
        False,
        gettext_noop(
            "The provider's certificate has expired, names another host or is not trusted. "
            "For a private authority, set SSL_CERT_FILE."
        ),
    ),
    (
        ssl.SSLError,
        ProviderFailure.CONNECTION_FAILED,
        True,
        gettext_noop("No secure connection could be made. Check that the server speaks https."),
    ),
    (
        socket.gaierror,
        ProviderFailure.CONNECTION_FAILED,
        True,
        gettext_noop("The provider's host name was not found."),
    ),
    (
        TimedOut,
        ProviderFailure.CONNECTION_FAILED,
        True,
        gettext_noop("The provider could not be reached in time."),
    ),
    (
        Broken | NotHttp,
        ProviderFailure.CONNECTION_FAILED,
        True,
        gettext_noop("The provider could not be reached. Check its address and that it runs."),
    ),
]
AFTER_SENDING: list[Rule] = [
    (
        TimedOut,
        ProviderFailure.TIMEOUT,
        True,
        gettext_noop("The provider did not answer in time."),
    ),
    (
        Broken,
        ProviderFailure.CONNECTION_LOST,
        True,
        gettext_noop("The connection to the provider was lost."),
    ),
    (
        NotHttp,
        ProviderFailure.MALFORMED_ANSWER,
        False,
        gettext_noop("The provider's answer is not valid HTTP."),
    ),
]


def explain(error: BaseException, *, sent: bool) -> BaseException:
    """Return what to raise for `error`. Raise it outside the `except` block, which would chain it.

    The frames below, and their exceptions, have seen the key and the server's echo of it.
    """
    causes = causes_of(error) if isinstance(error, Broken) else [error]
    for kind, reason, retryable, message in AFTER_SENDING if sent else BEFORE_SENDING:
        if any(isinstance(cause, kind) for cause in causes):
            return AiProviderUnavailableError(message, reason=reason, retryable=retryable)
    error.__context__ = None
    error.__cause__ = None
    return error.with_traceback(None)


def causes_of(error: BaseException) -> list[object]:
    """httpx's error wraps httpcore's, whose argument is the socket's."""
    cause = error.__cause__
    return [error, cause, *(cause.args if cause else ())]


def invalid_url() -> AiProviderUnavailableError:
    return AiProviderUnavailableError(
        gettext_noop("The connection's address is not a valid http or https URL."),
        reason=ProviderFailure.ADDRESS_REFUSED,
    )


def authentication_failed() -> AiProviderUnavailableError:
    return AiProviderUnavailableError(
        gettext_noop("The request could not be authenticated. Check the connection's key."),
        reason=ProviderFailure.KEY_REJECTED,
    )


class Unlogged(logging.Filter):
    """Inside `with`, drops httpcore's debug lines: they quote a server, which may echo the key."""

    depth = ContextVar("aigateway_unlogged", default=0)

    def __enter__(self) -> None:
        self.depth.set(self.depth.get() + 1)

    def __exit__(self, *exc_info: object) -> None:
        self.depth.set(self.depth.get() - 1)

    def filter(self, record: logging.LogRecord) -> bool:
        return self.depth.get() <= 0


unlogged = Unlogged()
logging.getLogger("httpcore.http11").addFilter(unlogged)
