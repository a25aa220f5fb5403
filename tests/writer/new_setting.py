"""Run by `test_new_setting`, on a copy of the package whose model has three more fields."""

from decimal import Decimal

import pytest

from aigateway.models import AiUsageSetting
from aigateway.services import exports, writer
from tests.admin import pages
from tests.api.client import Api
from tests.writer.helpers import refused

USAGE = "shop.assistant"


@pytest.mark.django_db
def test_it_is_everywhere(admin_client, admin_user):
    saved = writer.save_usage_setting(USAGE, max_images=" 0 ", tone=" Formal ", warn_at="1 250,5")
    assert (saved.max_images, saved.tone, saved.warn_at) == (0, "formal", Decimal("1250.5"))
    with refused("max_images", "from 0 to 20"):
        writer.save_usage_setting(USAGE, max_images=21)
    with refused("tone", "formal, warm"):
        writer.save_usage_setting(USAGE, tone="rude")

    page = pages.visit(admin_client, pages.ASSISTANT)
    assert "Most images: Per request." in page
    assert "from 0 to 20" in page.submit(max_images="21").errors["max_images"]
    page.submit(max_images="5", tone="warm", warn_at="")
    assert AiUsageSetting.objects.values_list("max_images", "warn_at").get() == (5, None)
    assert "Most images 5 Tone Warm" in pages.visit(admin_client, pages.REGISTER)

    api = Api(admin_user)
    assert api.patch(f"usage-settings/{USAGE}/", {"warn_at": 2.5})["warn_at"] == "2.50000000"
    assert {row["max_images"] for row in api.results("register/")} == {4, 5}
    schemas = api.get("schema/")["components"]["schemas"]
    assert schemas["UsageSetting"]["properties"]["max_images"]["description"] == "Per request."

    table = "".join(exports.write(exports.register(), "csv"))
    assert "max_images,tone,warn_at" in table
    assert ",5,warm,2.50000000" in table
