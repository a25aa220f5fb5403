"""The API's views of tiers: which model answers for each, and which is its fallback."""

from typing import Any

from aigateway.api.base import ListingView
from aigateway.api.bodies import RequestBody
from aigateway.api.editing import Deletable, SettingSerializer
from aigateway.api.fields import Reference
from aigateway.api.parameters import one_of
from aigateway.models import AiConnection, AiModel, AiTierAssignment
from aigateway.services import writer
from aigateway.services.writer import rows
from aigateway.values import AiTier


class TierSerializer(SettingSerializer):
    connection = Reference(AiConnection)
    model = Reference(AiModel, help_text="Null while the tier has none. DELETE removes it.")
    fallback_connection = Reference(AiConnection)
    fallback_model = Reference(AiModel, help_text="Tried when the tier's own model fails.")

    class Meta:
        model = AiTierAssignment
        fields = ("tier", "connection", "model", "fallback_connection", "fallback_model")
        read_only_fields = ("tier",)

    def write(self, row: AiTierAssignment, fields: RequestBody) -> AiTierAssignment:
        kept: dict[str, Any] = {
            "connection": rows.related(AiConnection, row, "connection"),
            "model": rows.related(AiModel, row, "model"),
        }
        return writer.assign_tier(row.tier, **{**kept, **fields})


def assignments() -> dict[str, AiTierAssignment]:
    stored = {row.tier: row for row in rows.stored(AiTierAssignment)}
    return {tier: stored.get(tier) or AiTierAssignment(tier=tier) for tier in AiTier.values}


class TiersView(ListingView):
    """Every tier, with or without a model."""

    model = AiTierAssignment
    serializer_class = TierSerializer

    def items(self) -> list[AiTierAssignment]:
        return list(assignments().values())


class TierView(Deletable):
    """A tier's model and its fallback. DELETE leaves the tier without a model."""

    model = AiTierAssignment
    serializer_class = TierSerializer
    id_parameter = one_of(AiTier)

    def permissions(self, method: str) -> tuple[str, ...]:
        # The tier itself stays, so clearing it is a change, as it is in the admin.
        return super().permissions("PATCH" if method == "DELETE" else method)

    def current(self) -> AiTierAssignment:
        return assignments()[self.path_id()]

    def remove(self, row: AiTierAssignment) -> None:
        writer.delete_tier_assignment(row)
