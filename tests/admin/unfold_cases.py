"""Run by test_unfold.py, under unfold_settings."""

import re

from aigateway.models import AiUsageSetting
from tests.admin import pages


def test_every_screen_opens_with_its_styles_and_no_hidden_form(admin_client, provider):
    for url in [*pages.SCREENS, pages.ASSISTANT, f"{pages.CONNECTIONS}add/"]:
        html = admin_client.get(url).text

        assert "aigateway/admin-unfold.css" in html, url
        assert 'class="ai-tabs"' in html, url
        assert not re.search(r"<fieldset[^>]*x-show", html), url


def test_a_list_shows_the_button_of_its_actions(admin_client, provider):
    assert re.search(r'<select name="action"[^>]*x-model', admin_client.get(pages.CONNECTIONS).text)


def test_a_form_shows_its_error_and_then_saves(admin_client, provider):
    refused = admin_client.post(pages.ASSISTANT, {"enabled": "on", "monthly_budget": "a lot"})
    assert "is not an amount" in refused.text

    data = {"enabled": "on", "monthly_budget": "5", "prompt_retention_days": "30"}
    assert admin_client.post(pages.ASSISTANT, data).status_code == 302
    assert AiUsageSetting.objects.get().monthly_budget == 5
