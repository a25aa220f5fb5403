"""A shop whose own API uses django-oauth-toolkit. It runs apart, since it has other apps."""

from datetime import timedelta

import django
from django.conf import settings
from django.core import checks
from django.core.management import call_command
from django.test import Client
from django.test.utils import setup_test_environment
from django.urls import include, path
from django.utils import timezone

settings.DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, "oauth2_provider"]
settings.MIGRATION_MODULES = {app.rpartition(".")[2]: None for app in settings.INSTALLED_APPS}
settings.ROOT_URLCONF = __name__
settings.OAUTH2_PROVIDER = {
    "SCOPES": {"read": "Read", "mcp": "A scope with the same name as the gateway's"},
    "PKCE_REQUIRED": False,
    "ACCESS_TOKEN_EXPIRE_SECONDS": 10**7,
}
urlpatterns = []


def main():
    from oauth2_provider.models import AccessToken, Application
    from oauth2_provider.views import ProtectedResourceView

    from aigateway.services import writer
    from tests.mcp import oauth_urls
    from tests.mcp.oauth_client import Assistant, works
    from tests.tools.fixtures import CHANGE, VIEW, person

    urlpatterns.extend(oauth_urls.urlpatterns)
    urlpatterns.append(path("", include("oauth2_provider.urls")))
    urlpatterns.append(path("orders/", ProtectedResourceView.as_view()))
    assert checks.run_checks(tags=["urls"]) == []
    call_command("migrate", run_syncdb=True, verbosity=0)
    writer.set_mcp_enabled(True)
    owner = person("owner", VIEW, CHANGE, "aigateway.add_aitoken")

    def opens_orders(secret):
        # The view has no methods, so 405 means that the token was accepted.
        response = Client().get("/orders/", headers={"Authorization": f"Bearer {secret}"})
        return response.status_code == 405

    assistant = Assistant(owner)
    ours = assistant.connect()
    assert (works(ours), opens_orders(ours["access_token"])) == (True, False)
    assert ours["expires_in"] == 3600
    assert assistant.ask(code_challenge=None).status_code == 400
    assert (Application.objects.count(), AccessToken.objects.count()) == (0, 0)

    tomorrow = timezone.now() + timedelta(days=1)
    AccessToken.objects.create(user=owner, token="theirs", scope="read mcp", expires=tomorrow)
    assert (works({"access_token": "theirs"}), opens_orders("theirs")) == (False, True)
    for suffix in ("", "/tenant"):
        metadata = Client().get(f"/.well-known/oauth-authorization-server{suffix}").json()
        assert metadata["token_endpoint"] == "http://testserver/token/"
    print("Kept apart.")


if __name__ == "__main__":
    django.setup()
    setup_test_environment()
    main()
