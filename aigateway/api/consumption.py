"""The API's views of what was spent: by period, for the current month, and as a file."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aigateway.api import parameters
from aigateway.api.base import Download, EndpointView, ListingView
from aigateway.api.fields import Amount, Day
from aigateway.models import AiDailyTotal
from aigateway.services import exports, reports

FILTERS = {
    **parameters.PERIOD,
    "by": parameters.Parameter(
        f"Any of {', '.join(reports.Grouping)}, with commas between them. usage by default."
    ),
    "usage": parameters.USAGE,
}


def arguments(query: Mapping[str, Any]) -> dict[str, Any]:
    chosen = {name: query[name] for name in ("by", "usage") if name in query}
    return {"period": reports.period(query.get("from"), query.get("to")), **chosen}


class CallsSerializer(serializers.Serializer[Any]):
    currency = serializers.CharField()
    calls = serializers.IntegerField(help_text="Failures and refusals included.")
    failures = serializers.IntegerField()
    refusals = serializers.IntegerField()


class ConsumptionRowSerializer(CallsSerializer):
    """One group in one currency. A key that the report is not grouped by is null."""

    usage_id = serializers.CharField(allow_null=True)
    module = serializers.CharField(allow_null=True)
    provider = serializers.CharField(allow_null=True)
    model = serializers.CharField(allow_null=True)
    connection_code = serializers.CharField(allow_null=True)
    day = Day(allow_null=True)
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cache_read_tokens = serializers.IntegerField()
    cache_write_tokens = serializers.IntegerField()
    cost = Amount()
    estimated_cost = Amount(help_text="The part of the cost that is an estimate.")


class MonthSerializer(CallsSerializer):
    today = Day()
    spent = Amount()
    cap = Amount(allow_null=True)
    projection = Amount(help_text="What the month will cost at its daily average so far.")
    by_day = serializers.DictField(child=Amount())
    unconverted = serializers.DictField(
        child=Amount(), help_text="Spent in currencies without a rate, and in no other figure."
    )


class ConsumptionView(ListingView):
    """Calls, tokens and cost for a period, by default this month so far."""

    model = AiDailyTotal
    serializer_class = ConsumptionRowSerializer
    filters = FILTERS

    def items(self) -> list[reports.ConsumptionRow]:
        return reports.consumption(**arguments(self.query))


class ConsumptionExportView(Download):
    """The consumption of a period, as a file."""

    model = AiDailyTotal
    filters = FILTERS

    def table(self) -> exports.Table:
        return exports.consumption(**arguments(self.query))


class MonthView(EndpointView):
    """This month's spend against the cap, in the budgets' currency."""

    model = AiDailyTotal
    serializer_class = MonthSerializer

    def get(self, request: Request) -> Response:
        return self.show(reports.overview())
