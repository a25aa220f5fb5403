"""The same text is the same number, whichever way it comes in."""

from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError

from aigateway import InvalidAiArgumentError, tools
from aigateway.admin.common.fields import AmountFormField
from aigateway.services import writer

pytestmark = pytest.mark.django_db

WAYS_IN = {
    "tool": tools.read_number,
    "form": AmountFormField().clean,
    "writer": lambda typed: writer.set_monthly_cap(typed).monthly_cap,
}


@pytest.mark.parametrize("read", WAYS_IN.values(), ids=WAYS_IN)
def test_every_way_in_reads_and_refuses_the_same_spellings(read):
    for typed in ("1,250.50", "1.250,50", "1 250,50", "1\xa0250.5", "1'250.50", " +1250,5 "):
        assert read(typed) == Decimal("1250.5")
    assert read("1,250,000") == read("1.250.000") == read("1\u202f250\xa0000") == 1_250_000
    assert read("1.250") == Decimal("1.25")

    for typed in ("1,250", "1,25,0", "12 50", "1.250.50", "1e3", "NaN", "²"):
        with pytest.raises((ValueError, ValidationError, InvalidAiArgumentError)):
            read(typed)


def test_a_count_is_read_only_where_it_has_one_meaning(usage):
    def saved(typed):
        return writer.save_usage_setting(usage, requests_per_day=typed).requests_per_day

    assert [saved(typed) for typed in ("1,000,000", "1 000", "10.0")] == [10**6, 1000, 10]
    for typed in ("1,000", "1.000", "2,5"):
        with pytest.raises(InvalidAiArgumentError, match="whole number"):
            saved(typed)
