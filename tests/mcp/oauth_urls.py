"""The tests' site with OAuth turned on, and a page that stands for a client's own."""

from django.http import HttpResponse
from django.urls import include, path

from tests import urls

urlpatterns = [
    path("", include("aigateway.mcp.oauth.urls")),
    path("callback", lambda request: HttpResponse("Connected")),
    *urls.urlpatterns,
]
