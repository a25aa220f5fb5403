"""Include these outside `i18n_patterns`: clients do not follow a redirect to a language."""

from django.urls import include, path, re_path

from aigateway.mcp.oauth import views as oauth_views
from aigateway.mcp.views import endpoint
from aigateway.openai import views as openai_views

app_name = "aigateway"
urlpatterns = [
    path("api/", include("aigateway.api.urls")),
    path("mcp/", endpoint, name="mcp"),
    # APPEND_SLASH would answer with a redirect, which loses the body of a POST.
    path("mcp", endpoint),
    path("oauth/register", oauth_views.register, name="oauth_register"),
    path("oauth/token", oauth_views.token, name="oauth_token"),
    path("oauth/revoke", oauth_views.revoke, name="oauth_revoke"),
    re_path(r"^v1/(?P<path>.*)$", openai_views.endpoint, name="openai"),
]
