"""Models, tiers, usages and the shop."""

from decimal import Decimal

import pytest
from django.contrib.admin.models import LogEntry

from aigateway import declarations
from aigateway.models import AiShopSetting, AiUsageSetting
from aigateway.services import writer
from tests.api.client import KEY
from tests.calls import ask, attempt

ASSISTANT = "usage-settings/shop.assistant/"


def test_a_shop_is_set_up_through_the_api_alone(api, server, usage):
    connection = api.post(
        "connections/",
        {"code": "own", "title": "Own", "provider": "openai_compatible", "jurisdiction": "eu"}
        | {"base_url": server.url, "allow_private_network": True},
    )
    model = api.post(
        "models/",
        {"connection": connection["id"], "name": "small", "input_price": "1", "output_price": "2"}
        | {"capabilities": sorted(usage.capabilities)},
    )
    api.put("tiers/fast/", {"connection": connection["id"], "model": model["id"]})

    assert ask(usage).cost == Decimal("0.00002")
    api.patch(f"usage-settings/{usage}/", {"daily_budget_per_person": "1", "enabled": False})
    assert attempt(usage) == "InactiveAiUsageError"


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ("99999999.99999999", "99999999.99999999"),
        ("0.1", "0.10000000"),
        ("1e-8", "0.00000001"),
        ("2.5E+3", "2500.00000000"),
        ("0", "0.00000000"),
        ('" 25,50 "', "25.50000000"),
    ],
)
def test_amounts_are_read_exactly_and_written_without_an_exponent(api, sent, shown):
    assert api.patch(ASSISTANT, f'{{"monthly_budget": {sent}}}')["monthly_budget"] == shown


@pytest.mark.parametrize("sent", ["1e-9", "-1", "1e8", "1e400", "true", '"1,500"', "[1]"])
def test_an_amount_is_never_rounded_or_guessed(api, sent):
    error = api.patch(ASSISTANT, f'{{"monthly_budget": {sent}}}', status=422)

    assert (error["code"], error["field"]) == ("invalid", "monthly_budget")
    assert "Decimal" not in error["detail"]


def test_a_whole_number_may_have_a_point(api):
    assert api.patch(ASSISTANT, '{"requests_per_day": 10.0}')["requests_per_day"] == 10
    api.patch(ASSISTANT, '{"requests_per_day": 10.5}', status=422)


@pytest.mark.parametrize("field", ["monthly_budgte", "usage_id", "declared", "usage", "self"])
def test_an_unknown_or_read_only_field_is_refused_and_nothing_is_saved(api, field):
    error = api.patch(ASSISTANT, {"enabled": False, field: "1"}, status=422)

    assert error["field"] == field
    assert not AiUsageSetting.objects.exists()


def test_a_shipped_model_stays_shipped_until_it_is_changed(api):
    shipped = api.results("models/", origin="shipped", provider="mistral")[0]
    path = f"models/{shipped['id']}/"

    assert api.put(path, shipped) == shipped
    assert api.put(path, shipped | {"input_price": "77"})["origin"] == "edited"
    assert api.post(path + "restore/", status=200) == shipped


def test_models_are_found_by_name_and_connection(api, connection, model):
    assert [row["id"] for row in api.results("models/", connection=connection.pk)] == [model.pk]
    assert [row["id"] for row in api.results("models/", name="OWN")] == [model.pk]


def test_every_tier_is_listed_and_keeps_what_a_change_leaves_out(api, connection, model):
    spare, third = (writer.save_model(connection=connection, name=name) for name in "ab")
    assert [row["model"] for row in api.results("tiers/")] == [None] * 3

    api.put("tiers/fast/", {"connection": connection.pk, "model": model.pk})
    api.patch("tiers/fast/", {"fallback_model": spare.pk})

    assert api.patch("tiers/FAST/", {"model": third.pk}) == {
        "tier": "fast",
        "connection": connection.pk,
        "model": third.pk,
        "fallback_connection": connection.pk,
        "fallback_model": spare.pk,
    }
    copy = api.get("tiers/fast/") | {"fallback_model": None}
    assert api.put("tiers/fast/", copy)["fallback_connection"] is None


@pytest.mark.parametrize("id", [2**31 - 1, 10**30, 0, True, "own", {"id": 1}, None])
def test_a_reference_to_nothing_names_its_field(api, connection, id):
    error = api.put("tiers/fast/", {"connection": connection.pk, "model": id}, status=422)

    assert error["field"] == "model"


def test_a_usage_exists_without_a_row(api):
    shown = api.get(ASSISTANT)

    assert shown in api.results("usage-settings/")
    assert (shown["enabled"], shown["tier"], shown["declared"]) == (True, None, True)
    assert api.put(ASSISTANT, shown) == shown
    api.delete(ASSISTANT)
    assert not AiUsageSetting.objects.exists()
    api.get("usage-settings/shop.json/", status=404)


def test_a_usage_is_changed_then_reset(api, model):
    defaults = api.get(ASSISTANT)
    change = {"tier": "advanced", "model": model.pk, "guardrails": {"personal_data": "block"}}

    api.patch(ASSISTANT, {"monthly_budget": "25"})

    assert api.put(ASSISTANT, change) == defaults | change | {
        "connection": model.connection_id,
        "monthly_budget": "25.00000000",
    }
    api.delete(ASSISTANT)
    assert api.get(ASSISTANT) == defaults


def test_what_a_removed_usage_left_behind_can_be_seen_and_deleted(api, usage, model):
    writer.save_usage_setting(usage, model=model)
    del declarations.usages[usage.id]
    path = f"usage-settings/{usage}/"

    assert api.get(path)["declared"] is False
    api.patch(path, {"enabled": False}, status=422)
    api.delete(f"models/{model.pk}/", status=409)
    api.delete(path)
    api.delete(f"models/{model.pk}/")


def test_shop_settings_are_saved_together_or_not_at_all(api):
    change = {"monthly_cap": "100", "mcp_enabled": True, "alert_emails": ["ada@shop.example"]}

    error = api.patch("shop-settings/", change | {"exchange_rates": {"USD": "2"}}, status=422)

    assert error["field"] == "exchange_rates"
    assert not AiShopSetting.objects.exists()
    assert api.patch("shop-settings/", change | {"european_union_only": True}) == change | {
        "monthly_cap": "100.00000000",
        "enabled": True,
        "european_union_only": True,
        "currency": "USD",
        "exchange_rates": {},
    }


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
@pytest.mark.parametrize("rates", [{"GBP": "1.25"}, {"gbp": 1.25}])
def test_a_copy_does_not_confirm_rates_for_a_new_currency(api, method, rates):
    shown = api.patch("shop-settings/", {"exchange_rates": {"GBP": "1.25"}})

    changed = api.ask(
        method, "shop-settings/", shown | {"currency": "EUR", "exchange_rates": rates}
    )

    assert (changed["currency"], changed["exchange_rates"]) == ("EUR", {})


def test_changes_appear_in_the_admins_history_without_their_values(api):
    new = {"code": "main", "title": "Main", "provider": "mistral", "api_key": KEY}
    shown = api.post("connections/", new)
    path = f"connections/{shown['id']}/"
    api.put(path, shown)
    api.patch(path, {"code": "?"}, status=422)
    api.ask("PUT", path, shown | {"title": "Paris", "api_key": KEY}, HTTP_ACCEPT_LANGUAGE="fr")
    api.delete(path)
    api.patch("shop-settings/", {"monthly_cap": 5})

    entries = LogEntry.objects.filter(user=api.user).order_by("pk")

    assert [(e.content_type.model, e.object_id, e.action_flag) for e in entries] == [
        *(("aiconnection", str(shown["id"]), flag) for flag in (1, 2, 3)),
        ("aishopsetting", "1", 2),
    ]
    assert entries[1].change_message == '[{"changed": {"fields": ["name", "encrypted key"]}}]'
    assert KEY not in str(entries.values())


@pytest.mark.parametrize(
    ("path", "page"),
    [(ASSISTANT, "aiusagesetting/shop.assistant"), ("tiers/fast/", "aitierassignment/fast")],
)
def test_the_history_of_a_usage_or_a_tier_outlives_its_row(api, model, path, page):
    api.put(path, {"connection": model.connection_id, "model": model.pk})
    api.delete(path)

    history = api.client.get(f"/admin/aigateway/{page}/history/")

    changed, reset = (entry.get_change_message() for entry in history.context["action_list"])
    assert ("model" in changed, reset) == (True, "Reset to the defaults.")
