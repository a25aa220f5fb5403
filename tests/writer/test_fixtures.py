"""`dumpdata` here and `loaddata` on a database where the same settings have other ids."""

import pytest
from django.core.management import call_command

from aigateway.models import AiConnection, AiModel, AiTierAssignment, AiUsageSetting
from aigateway.services import writer
from aigateway.services.writer import shipped_models
from tests.writer.helpers import add_model, connect

pytestmark = pytest.mark.django_db

NATURAL = ["--natural-primary", "--natural-foreign"]
KINDS = (AiUsageSetting, AiTierAssignment, AiModel, AiConnection)


def set_up(price):
    connection = connect()
    own = add_model("mistral-small-2603", connection=connection, input_price=price)
    shipped = AiModel.objects.get(name=own.name, connection=None)
    writer.assign_tier("fast", connection, shipped, fallback_model=own)
    writer.save_usage_setting("shop.assistant", model=own, monthly_budget=price)


def keys():
    return [sorted(row.natural_key() for row in kind.objects.all()) for kind in KINDS]


@pytest.mark.parametrize(("form", "options"), [("json", NATURAL), ("xml", NATURAL), ("json", [])])
def test_loading_a_dump_duplicates_nothing(tmp_path, form, options):
    set_up(price="1")
    dumped = keys()
    path = tmp_path / f"settings.{form}"
    call_command("dumpdata", "aigateway", *options, format=form, output=path, verbosity=0)
    for kind in KINDS:
        kind.objects.all().delete()
    shipped_models.sync()
    set_up(price="2")
    other = AiModel.objects.get(name="ministral-3b-2512")
    writer.assign_tier("standard", AiConnection.objects.get(), other)

    call_command("loaddata", path, verbosity=0)

    assert AiTierAssignment.objects.get(tier="standard").model.name == other.name
    writer.delete_tier_assignment("standard")
    assert keys() == dumped
    tier = AiTierAssignment.objects.get()
    assert tier.model.natural_key() == ("mistral", "mistral-small-2603", "")
    assert tier.fallback_model.input_price == AiUsageSetting.objects.get().monthly_budget == 1
