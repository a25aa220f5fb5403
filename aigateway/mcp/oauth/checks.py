"""System checks of the OAuth set-up, whose mistakes a client would only report as a failure."""

from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core import checks
from django.urls import NoReverseMatch, get_script_prefix, resolve

from aigateway.mcp.oauth import addresses


@checks.register("aigateway", checks.Tags.urls)
def check_oauth(**kwargs: Any) -> list[checks.CheckMessage]:
    if not getattr(settings, "ROOT_URLCONF", None) or not addresses.is_set_up():
        return []
    hint = missing_step()
    if hint is None:
        return []
    return [checks.Error("MCP clients cannot sign in with OAuth.", hint=hint, id="aigateway.E008")]


def missing_step() -> str | None:
    if find_spec("oauth2_provider") is None:
        return "Install django-aigateway with its 'oauth' extra."
    for kind in ("resource", "server"):
        path = "/" + addresses.metadata_path(kind).removeprefix(get_script_prefix())
        if not path.startswith("/.well-known/") or resolve(path).app_name != "aigateway_oauth":
            return (
                "Include 'aigateway.mcp.oauth.urls' with an empty prefix, outside i18n_patterns, "
                "and before any other pattern that matches /.well-known/."
            )
    try:
        addresses.consent_path()
    except NoReverseMatch:
        return "Serve the admin with the gateway's screens, since the consent page is one of them."
    return None
