"""The API's list of the alerts that the merchant was sent, so that a monitor can read them."""

from django.db.models import QuerySet
from rest_framework import serializers

from aigateway.api.base import ListingView
from aigateway.api.fields import RowSerializer
from aigateway.api.parameters import one_of
from aigateway.models import AiAlert
from aigateway.services.writer import rows


class AlertSerializer(RowSerializer):
    """`subject` is a usage's id or a connection's name, and is empty for the cap."""

    message = serializers.CharField()

    class Meta:
        model = AiAlert
        fields = (
            *("id", "created_at", "kind", "subject", "message"),
            *("spent", "limit", "currency", "emailed"),
        )


class AlertsView(ListingView):
    """What the merchant was told, newest first."""

    model = AiAlert
    serializer_class = AlertSerializer
    filters = {"kind": one_of(AiAlert.Kind)}

    def items(self) -> QuerySet[AiAlert]:
        alerts = rows.stored(AiAlert).filter(**self.chosen(kind="kind"))
        return alerts.order_by("-created_at", "-id")
