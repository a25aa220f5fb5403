"""Whom the current request is for."""

import hashlib
from contextvars import ContextVar
from functools import cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.encoding import force_bytes

from aigateway.conf import options
from aigateway.values import AiActor, AiActorType, AiUsage

current_request: ContextVar[HttpRequest | None] = ContextVar("aigateway_request", default=None)

# Stands for many people, so it is not counted against one person's limits.
UNKNOWN_VISITOR = AiActor.visitor("unknown")
SYSTEM = AiActor.system()


def actor_of(request: HttpRequest, usage: AiUsage) -> AiActor:
    """May query the database, for the session and the user."""
    user = getattr(request, "user", None)
    if user is not None and user.is_authenticated:
        if not getattr(user, "is_staff", False):
            return AiActor.customer(user.pk)
        if not usage.faces_the_public:
            return AiActor.admin(user.pk)
    address = visitor_address(request)
    identifier = session_key(request) or address or request.META.get("CSRF_COOKIE")
    return AiActor.visitor(identifier, address=address) if identifier else UNKNOWN_VISITOR


def session_key(request: HttpRequest) -> str | None:
    session = getattr(request, "session", None)
    if session is None:
        return None
    session.keys()  # Loading the session discards a key that the client made up.
    return session.session_key  # type: ignore[no-any-return]


def visitor_address(request: HttpRequest) -> str | None:
    """The address to count the visitor by, or None when only a proxy's is known."""
    proxies = options().TRUSTED_PROXIES
    # Each proxy appends the address that it saw. Whatever stands further left, the client wrote.
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR") if proxies else None
    hops = [*(forwarded.split(",") if forwarded else ()), request.META.get("REMOTE_ADDR") or ""]
    address = parse_address(hops[-min((proxies or 0) + 1, len(hops))])
    if address is None or (proxies != 0 and not forwarded and not address.is_global):
        return None
    if address.version == 6:
        # A household is given a whole /64.
        return str(IPv6Network((int(address), 64), strict=False))
    return str(address)


def parse_address(text: str) -> IPv4Address | IPv6Address | None:
    host = text.strip()
    # Some proxies add the port: "203.0.113.9:4711", "[2001:db8::9]:4711".
    if host.startswith("["):
        host = host[1:].partition("]")[0]
    elif host.count(":") == 1:
        host = host.partition(":")[0]
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def fingerprint(kind: AiActorType, identifier: object) -> str:
    """A keyed hash: without the secret, nobody can try every address or id against it."""
    hashed = keyed_hash().copy()
    hashed.update(f"{kind}:{identifier}".encode(errors="backslashreplace"))
    return hashed.hexdigest()


@cache
def keyed_hash() -> hashlib.blake2b:
    key = hashlib.sha256(force_bytes(settings.SECRET_KEY)).digest()
    return hashlib.blake2b(key=key, person=b"aigateway.actor", digest_size=16)


@receiver(setting_changed)
def forget_key(**kwargs: object) -> None:
    keyed_hash.cache_clear()


def counted_as(actor: AiActor) -> list[str]:
    """The fingerprints that the actor's limits are counted under, the hardest to shed first."""
    if actor == UNKNOWN_VISITOR:
        return []
    names = dict.fromkeys(name for name in (actor.address, actor.identifier) if name)
    return [fingerprint(actor.type, name) for name in names]
