from base64 import b64encode

import pytest
from django.contrib.auth.models import Permission
from rest_framework.authentication import SessionAuthentication

from aigateway.api.urls import ROUTES, view_class
from aigateway.models import AiSettingsVersion
from tests.api.client import Api, staff

BASIC = "rest_framework.authentication.BasicAuthentication"
NO_ENTRY = "00000000-0000-0000-0000-000000000000"


def each_method(path, model, methods):
    verbs = {"GET": "view", "POST": "add", "PUT": "change", "PATCH": "change", "DELETE": "delete"}
    return [(method, path, [f"{verbs[method]}_{model}"]) for method in methods.split()]


OPERATIONS = [
    *each_method("connections/", "aiconnection", "GET POST"),
    *each_method("connections/1/", "aiconnection", "GET PUT PATCH DELETE"),
    ("POST", "connections/1/test/", ["change_aiconnection"]),
    ("POST", "connections/1/import-models/", ["change_aiconnection", "add_aimodel"]),
    *each_method("models/", "aimodel", "GET POST"),
    *each_method("models/1/", "aimodel", "GET PUT PATCH DELETE"),
    ("POST", "models/1/restore/", ["change_aimodel"]),
    *each_method("tiers/", "aitierassignment", "GET"),
    *each_method("tiers/fast/", "aitierassignment", "GET PUT PATCH"),
    ("DELETE", "tiers/fast/", ["change_aitierassignment"]),
    *each_method("usage-settings/", "aiusagesetting", "GET"),
    *each_method("usage-settings/shop.assistant/instructions/", "aiusagesetting", "GET"),
    *each_method("usage-settings/shop.assistant/", "aiusagesetting", "GET PUT PATCH DELETE"),
    *each_method("shop-settings/", "aishopsetting", "GET PUT PATCH"),
    *(("GET", f"register/{part}", ["view_aiusagesetting"]) for part in ("", "export/")),
    *(("GET", f"consumption/{part}", ["view_aidailytotal"]) for part in ("", "export/", "month/")),
    *(("GET", f"log/{part}", ["view_aiusagelog"]) for part in ("", "export/", f"{NO_ENTRY}/")),
    ("GET", f"log/{NO_ENTRY}/prompt/", ["view_aiusagelog", "view_aistoredprompt"]),
    ("GET", "alerts/", ["view_aialert"]),
    ("GET", "schema/", []),
]


def test_every_operation_is_in_the_table_above():
    assert len(OPERATIONS) == sum(len(view_class(name)().allowed_methods) for name in ROUTES)


@pytest.mark.parametrize(("method", "path", "needed"), OPERATIONS)
def test_only_staff_with_the_matching_permissions_pass(db, method, path, needed):
    ours = Permission.objects.filter(content_type__app_label="aigateway")
    everything = set(ours.values_list("codename", flat=True))
    refused = [
        None,
        staff(is_staff=False, is_superuser=True),
        staff(is_active=False, is_superuser=True),
        *(staff(*everything - {missing}) for missing in needed),
    ]
    version = AiSettingsVersion.read()

    for user in refused:
        assert set(Api(user).ask(method, path, {}, status=403)) == {"code", "detail", "field"}
        if method == "GET":
            Api(user).ask("HEAD", path, status=403)

    assert AiSettingsVersion.read() == version
    assert Api(staff(*needed)).send(method, path, {}).status_code in (200, 204, 404, 422)


class WithoutCsrf(SessionAuthentication):
    def enforce_csrf(self, request):
        pass


def test_a_session_needs_its_csrf_token_whatever_the_host_allows(db, settings):
    settings.REST_FRAMEWORK = {"DEFAULT_AUTHENTICATION_CLASSES": [f"{__name__}.WithoutCsrf"]}
    api = Api(staff(is_superuser=True), enforce_csrf_checks=True)
    token = "a" * 32
    api.client.cookies["csrftoken"] = token

    for method, path in [("PATCH", "shop-settings/"), ("POST", "connections/")]:
        assert "CSRF" in api.ask(method, path, {"enabled": False}, status=403)["detail"]
    api.ask("PATCH", "shop-settings/", {"enabled": False}, HTTP_X_CSRFTOKEN=token)


def test_a_password_works_only_where_the_host_has_named_basic(db, settings):
    user = staff(is_superuser=True, username="ada")
    user.set_password("lapsang")
    user.save()
    header = {"Authorization": "Basic " + b64encode(b"ada:lapsang").decode()}
    script = Api(enforce_csrf_checks=True, headers=header)

    script.get("tiers/", status=403)
    settings.REST_FRAMEWORK = {"DEFAULT_AUTHENTICATION_CLASSES": [BASIC]}

    assert script.patch("shop-settings/", {"enabled": False})["enabled"] is False
    Api(user).get("tiers/")
    refusal = Api().send("GET", "tiers/")
    assert (refusal.status_code, refusal["WWW-Authenticate"]) == (401, 'Basic realm="api"')


def test_a_site_that_requires_login_gets_json_and_no_redirect(db, settings):
    middleware = "django.contrib.auth.middleware.LoginRequiredMiddleware"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, middleware]

    assert Api().get("tiers/", status=403)["code"] == "not_authenticated"


def test_no_cache_keeps_an_answer(api):
    assert "no-store" in api.send("GET", "log/")["Cache-Control"]
