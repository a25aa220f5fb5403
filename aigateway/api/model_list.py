"""The API's views of models: editing one, and restoring it from the shipped catalogue."""

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aigateway.api.access import permission
from aigateway.api.base import EndpointView
from aigateway.api.bodies import RequestBody
from aigateway.api.editing import Collection, Deletable, SettingSerializer
from aigateway.api.fields import Day, Provider, Reference, choice
from aigateway.api.parameters import PROVIDER, Parameter, number, one_of
from aigateway.models import AiConnection, AiModel
from aigateway.services import writer
from aigateway.services.writer import history, models, rows
from aigateway.values import AiCapability


class ModelSerializer(SettingSerializer):
    """Prices are per million tokens. Null is an unknown price, and 0 is free."""

    readers = models.READERS
    needed = ("name",)

    provider = Provider()
    connection = Reference(AiConnection, help_text="Null suits every connection to the provider.")
    capabilities = serializers.ListField(child=choice(AiCapability))
    retires_on = Day(read_only=True, allow_null=True)

    class Meta:
        model = AiModel
        fields = ("id", *models.READERS, "origin", "retires_on")

    def write(self, row: AiModel | None, fields: RequestBody) -> AiModel:
        return writer.save_model(row, **fields)


class ModelsView(Collection):
    """The catalogue. A new model names its provider or its connection."""

    model = AiModel
    serializer_class = ModelSerializer
    filters = {
        "provider": PROVIDER,
        "name": Parameter("The whole name, in any letter case."),
        "origin": one_of(AiModel.Origin),
        "connection": number("Keeps the models attached to this connection."),
    }

    def items(self) -> QuerySet[AiModel]:
        lookups = self.chosen(
            provider="provider", name="name__iexact", origin="origin", connection="connection"
        )
        return rows.stored(AiModel).filter(**lookups)


class ModelView(Deletable):
    """One model. Once it is changed, upgrades leave it alone."""

    model = AiModel
    serializer_class = ModelSerializer

    def remove(self, row: AiModel) -> None:
        writer.delete_model(row)


class RestoreModelView(EndpointView):
    """Go back to the shipped values, which upgrades then keep current."""

    needs = (permission("change", AiModel),)
    serializer_class = ModelSerializer

    def post(self, request: Request, id: str) -> Response:
        with writer.writing():
            before = self.row_among(rows.stored(AiModel))
            row = writer.restore_model(before)
            history.changed(request.user, before, row)
        return self.show(row)
