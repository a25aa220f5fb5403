"""Turns what goes wrong on the wire into errors that hold no key."""

import socket
import ssl
from types import UnionType

import httpcore
import httpx
from django.utils.translation import gettext_noop

from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure


class UnsendableHeader(Exception):
    pass


class NotHttp(Exception):
    pass


Rule = tuple[type[Exception] | UnionType, ProviderFailure, bool, str]

# httpx's errors are those that an interceptor raises.
TimedOut = TimeoutError | httpcore.TimeoutException | httpx.TimeoutException
Broken = OSError | httpcore.NetworkError | httpx.TransportError

# The first match gives the reason, whether to try again, and the message.
BEFORE_SENDING: list[Rule] = [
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
        Broken,
        ProviderFailure.CONNECTION_FAILED,
        True,
        gettext_noop("The provider could not be reached. Check its address and that it runs."),
    ),
    (
        UnsendableHeader,
        ProviderFailure.CONNECTION_FAILED,
        False,
        gettext_noop("The API key or a header holds a character that cannot be sent."),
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
    for kind, reason, retryable, message in AFTER_SENDING if sent else BEFORE_SENDING:
        if isinstance(error, kind) or isinstance(error.__cause__, kind):
            return AiProviderUnavailableError(message, reason=reason, retryable=retryable)
    error.__context__ = error.__cause__ = None
    return error.with_traceback(None)
