from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.contrib.admin.models import LogEntry
from django.utils import timezone

from aigateway.calls import keys
from aigateway.ledger import pauses
from aigateway.models import AiConnection, AiModel, AiTierAssignment
from aigateway.services import writer
from tests.admin.pages import CONNECTIONS, OVERVIEW, TIERS, act, post
from tests.conftest import API_KEY

ADD = f"{CONNECTIONS}add/"
NEW_KEY = "sk-" + "typed-in-the-form"


def page_of(connection):
    return f"{CONNECTIONS}{connection.pk}/change/"


def stored_key():
    return keys.read_key(AiConnection.objects.get()).reveal()


def test_a_key_is_enough_to_connect_to_mistral_in_the_eu(visit):
    form = visit(ADD)
    assert "10% higher" in form

    page = form.submit(api_key=f" {NEW_KEY}\n")

    row = AiConnection.objects.get()
    assert (row.code, row.title, row.jurisdiction) == ("mistral", "Mistral", "eu")
    assert (row.base_url, row.price_factor) == ("https://api.eu.mistral.ai/v1", Decimal("1.1"))
    assert stored_key() == NEW_KEY
    assert "Next: Choose the models" in page


def test_a_second_connection_gets_a_code_of_its_own(visit):
    for title in ("", "", "茶"):
        visit(ADD).submit(api_key=NEW_KEY, title=title)

    codes = set(AiConnection.objects.values_list("code", flat=True))
    assert codes == {"mistral", "mistral-2", "connection"}


def test_a_connection_outside_the_eu_says_so(visit):
    page = visit(ADD).submit(provider="anthropic", api_key=NEW_KEY)
    assert "may process data outside the European Union" in page

    writer.set_european_union_only(True)
    assert "refuses its calls" in visit(page.url)


def test_a_refusal_stands_beside_its_field_and_keeps_what_was_typed(visit):
    page = visit(ADD).submit(api_key=NEW_KEY, title="Mine", base_url="nowhere")

    assert "full address" in page.errors["base_url"]
    assert (page["title"], page["base_url"]) == ("Mine", "nowhere")
    assert NEW_KEY not in page.html
    assert not AiConnection.objects.exists()
    assert not LogEntry.objects.exists()

    page.submit(base_url="still nowhere").submit(base_url="")
    assert stored_key() == NEW_KEY


def test_a_key_pasted_as_a_variable_is_not_shown_again(visit):
    page = visit(ADD).submit(api_key_env=NEW_KEY)
    assert "AIGATEWAY_" in page.errors["api_key_env"]
    assert NEW_KEY not in page.html

    assert visit(ADD).submit(api_key_env="MY_KEY")["api_key_env"] == "MY_KEY"


def test_the_key_is_in_no_page_and_no_history(visit, connection):
    saved = visit(page_of(connection)).submit(api_key=NEW_KEY)
    history = saved.follow("History")

    assert "Changed API key." in history
    connection.refresh_from_db()
    for html in (saved.html, history.html, visit(CONNECTIONS).html, str(LogEntry.objects.values())):
        assert NEW_KEY not in html
        assert connection.encrypted_key not in html


def test_the_key_is_not_on_the_debug_page(visit, admin_client, connection, settings, monkeypatch):
    form = visit(page_of(connection))
    settings.DEBUG = True
    admin_client.raise_request_exception = False
    monkeypatch.setattr(AiConnection, "save", lambda *args, **kwargs: 1 / 0)

    response = admin_client.post(form.url, {**form.values, "api_key": NEW_KEY, "title": "Renamed"})

    assert response.status_code == 500
    assert "Renamed" in response.content.decode()
    assert NEW_KEY not in response.content.decode()


def test_the_list_cannot_be_filtered_on_the_encrypted_key(admin_client, connection):
    assert admin_client.get(CONNECTIONS, {"encrypted_key__startswith": "g"}).status_code == 400


def test_an_empty_key_field_keeps_the_key(visit, connection):
    visit(page_of(connection)).submit(title="Renamed", api_key="  ")

    assert (AiConnection.objects.get().title, stored_key()) == ("Renamed", API_KEY)


def test_a_kept_key_can_be_replaced_or_dropped_and_expires(visit, connection):
    page = visit(page_of(connection)).submit(api_key=NEW_KEY, code="not a code")

    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        assert "paste the key again" in page.submit(code="fine").errors["api_key"]
    forged = page.submit(code="fine", **{"kept-api_key": connection.encrypted_key})
    assert "paste the key again" in forged.errors["api_key"]
    page.submit(code="fine", **{"kept-api_key": False})
    assert stored_key() == API_KEY
    page.submit(code="fine", api_key="another")
    assert stored_key() == "another"


def test_every_fault_is_shown_at_once(visit, connection):
    page = visit(ADD).submit(
        provider="openai_compatible",
        base_url="http://127.0.0.1:9",
        api_key="two words",
        code=connection.code,
        price_factor="dear",
    )

    faults = {"allow_private_network", "jurisdiction", "api_key", "code", "price_factor"}
    assert page.errors.keys() == faults


def test_a_connection_in_use_changes_its_port_and_keeps_what_the_page_shows(visit, connection):
    writer.save_connection(connection, price_factor="2")
    spare = writer.save_model(connection=connection, name="spare")
    writer.assign_tier("fast", connection, AiModel.objects.get(name="small"), fallback_model=spare)

    page = visit(page_of(connection)).submit(base_url="http://127.0.0.1:9/v1")
    assert list(page.errors) == ["api_key"]
    page.submit(api_key=NEW_KEY)

    row = AiConnection.objects.get()
    assert (row.base_url, row.jurisdiction, row.price_factor) == ("http://127.0.0.1:9/v1", "eu", 2)
    assert AiTierAssignment.objects.get().fallback_model == spare


def test_another_host_confirms_nothing_by_itself(visit, connect):
    connection = connect(price_factor="2")
    writer.assign_tier("fast", connection, AiModel.objects.get(name="mistral-small-2603"))

    page = visit(page_of(connection)).submit(base_url="https://ai.example.com/v1")
    assert page.errors.keys() == {"base_url", "jurisdiction", "api_key"}
    page = page.submit(confirm_move=True, jurisdiction="eu", api_key=NEW_KEY)
    assert "“Price factor” is now: 1." in page
    assert AiConnection.objects.get().in_european_union

    page = page.submit(base_url="https://api.mistral.ai", confirm_move=True, api_key=NEW_KEY)
    assert "“Data is processed” is now: Outside" in page


def test_a_variable_is_named_again_for_a_new_address(visit, connect, server):
    connection = connect(api_key=None, api_key_env="AIGATEWAY_SHOP_KEY")

    page = visit(page_of(connection)).submit(base_url=f"{server.url}/other")
    assert "again" in page.errors["api_key_env"]

    assert "was saved" in page.submit(api_key_env="AIGATEWAY_SHOP_KEY")


def test_an_unreadable_key_is_explained_and_can_be_replaced(visit, connection):
    AiConnection.objects.update(encrypted_key="damaged")
    assert "No readable key" in visit(CONNECTIONS)
    page = visit(page_of(connection))
    assert "Enter the key again" in page

    page.submit(api_key=NEW_KEY)

    assert stored_key() == NEW_KEY


def test_the_result_of_a_test_stays_in_plain_words(visit, admin_client, connection, server):
    server.fails(401)
    post(admin_client, f"{CONNECTIONS}{connection.pk}/test/")
    assert "did not accept the key" in visit(page_of(connection))
    assert "did not accept the key" in visit(CONNECTIONS)

    server.sends_json({"data": []})
    page = visit(page_of(connection)).submit(api_key=NEW_KEY, _test="1")

    assert "answered with its list of models" in page
    assert server.requests[-1].headers["authorization"] == f"Bearer {NEW_KEY}"


def test_a_link_cannot_run_a_test(admin_client, connection, server):
    assert admin_client.get(f"{CONNECTIONS}{connection.pk}/test/").status_code == 302
    assert not server.requests


def test_models_are_imported_and_the_next_step_is_their_price(admin_client, connect, server):
    url = f"{CONNECTIONS}{connect('openai_compatible').pk}/import/"
    server.fails(401)
    assert "did not accept the key" in post(admin_client, url)

    server.sends_json({"data": [{"id": "one"}, {"id": "two"}]})
    page = post(admin_client, url)

    assert "2 models were imported" in page
    assert "2 models" in page.follow("Give a model its price")
    assert AiModel.objects.filter(origin="imported").count() == 2


def test_a_skipped_connection_is_shown_as_such(visit, connection):
    urls = (CONNECTIONS, page_of(connection), TIERS, OVERVIEW)
    assert not any("kipped" in visit(url) for url in urls)

    pauses.pause(connection.code, 60)

    assert all("kipped" in visit(url) for url in urls)


def test_connections_are_turned_off_in_bulk(admin_client, connection):
    page = act(admin_client, CONNECTIONS, "turn_off", connection)

    assert "Turned off" in page
    assert LogEntry.objects.get().get_change_message() == "Changed active."


@pytest.mark.parametrize("confirmed", [{}, {"post": "yes"}])
def test_deleting_what_is_in_use_is_explained(admin_client, connection, connect, confirmed):
    unused = connect()

    for page in (
        post(admin_client, f"{CONNECTIONS}{connection.pk}/delete/", confirmed),
        act(admin_client, CONNECTIONS, "delete_selected", unused, connection, **confirmed),
    ):
        assert "“Loopback” cannot be deleted" in page
        assert "move these first: fast" in page.text.lower()
    assert AiConnection.objects.count() == 2
    assert not LogEntry.objects.exists()


def test_unused_connections_are_deleted(admin_client, connect):
    one = connect()
    other = connect("openai")

    post(admin_client, f"{CONNECTIONS}{one.pk}/delete/", {"post": "yes"})
    act(admin_client, CONNECTIONS, "delete_selected", other, post="yes")

    assert not AiConnection.objects.exists()
    assert LogEntry.objects.count() == 2


def press(page, button, **typed):
    """Press one of the form's buttons that have an address of their own."""
    url = page.url.replace("/change/", f"/{button}/")
    assert f'formaction="{url}"' in page.html
    answer = post(page.client, url, {**page.values, **typed})
    assert f'action="{page.url}" id="ai-form"' in answer.html
    answer.url = page.url
    return answer


def test_test_now_tests_the_key_that_was_typed_and_keeps_it(visit, connection, server):
    server.fails(401)
    page = press(visit(page_of(connection)), "test", api_key="mistyped")
    assert "failed the test, and is not saved" in page

    server.sends_json({"data": []})
    page = press(page, "test", api_key=NEW_KEY)

    assert server.requests[-1].headers["authorization"] == f"Bearer {NEW_KEY}"
    assert "not saved yet" in page
    assert NEW_KEY not in page.html
    assert (stored_key(), AiConnection.objects.get().tested_at) == (API_KEY, None)
    page = press(page, "import")
    assert "Save your changes first" in page
    page = page.submit()
    assert stored_key() == NEW_KEY
    server.sends_json({"data": []})
    assert "works" in press(page, "test")


def test_test_now_sends_the_stored_key_to_no_new_address(visit, connection, server):
    page = press(visit(page_of(connection)), "test", base_url=f"{server.url}/other")

    assert "Enter the key again" in page.errors["api_key"]
    assert not server.requests


def test_a_connection_that_keeps_failing_is_not_said_to_work(visit, connection, server):
    pauses.pause(connection.code, 60)
    server.sends_json({"data": []})

    page = press(visit(page_of(connection)), "test")

    assert "its calls have been failing" in page
    assert "works" not in page


def test_a_model_that_cannot_be_imported_is_named(visit, connection, server):
    server.sends_json({"data": [{"id": "x" * 200}]})

    page = press(visit(page_of(connection)), "import")

    assert "was not imported. Use at most 128 characters." in page
    assert "no new model" not in page


def test_its_models_are_those_that_it_can_use(visit, connect):
    one = connect()
    other = connect(code="other", title="Other")
    writer.save_model(connection=one, name="my-own")
    writer.save_model(connection=other, name="not-mine")

    page = visit(page_of(one)).follow("Its models")

    assert "my-own" in page
    assert "mistral-small-2603" in page
    assert "not-mine" not in page
