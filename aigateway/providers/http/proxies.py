"""Chooses the proxy for a destination, from `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment

import httpx
from django.utils.translation import gettext_noop

from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure
from aigateway.providers.http.guard import RemoteServer

# To a proxy, these would mean its own machine.
LOOPBACK = ["localhost", "127.0.0.0/8", "::1"]


def proxy_for(destination: RemoteServer) -> httpx.URL | None:
    variables = getproxies_environment()
    address = variables.get("https" if destination.secure else "http", "").strip()
    if not address:
        return None
    exemptions = variables.get("no", "").lower().replace(",", " ").split()
    if any(is_exempt(destination, exemption) for exemption in LOOPBACK + exemptions):
        return None
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(address if "://" in address else f"http://{address}")
        if url.scheme in ("http", "https") and url.host:
            return url
    # The address is left out of the message, since it may hold a password.
    raise AiProviderUnavailableError(
        gettext_noop("HTTP_PROXY or HTTPS_PROXY is not a valid http or https URL."),
        reason=ProviderFailure.CONNECTION_FAILED,
    )


def is_exempt(destination: RemoteServer, exemption: str) -> bool:
    """`exemption` is `*`, an address, a network, or a domain with or without a port."""
    host = destination.host.rstrip(".")
    with suppress(ValueError):
        return ip_address(host) in ip_network(exemption.strip("[]"), strict=False)
    domain = exemption.removesuffix(f":{destination.port}").lstrip("*.")
    return exemption == "*" or f".{host}".endswith(f".{domain}")
