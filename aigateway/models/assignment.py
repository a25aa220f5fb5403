"""Which model answers for each tier, so that code can ask for a tier and name no model."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from aigateway.models.connection import AiConnection
from aigateway.models.model import AiModel
from aigateway.models.natural_keys import NamedSetting
from aigateway.values import AiTier


class AiTierAssignment(NamedSetting):
    """The model that serves a tier, and the one to try when it fails."""

    tier = models.CharField(_("tier"), max_length=16, choices=AiTier, unique=True)
    connection = models.ForeignKey(
        AiConnection, models.PROTECT, verbose_name=_("connection"), related_name="tiers"
    )
    model = models.ForeignKey(
        AiModel, models.PROTECT, verbose_name=_("model"), related_name="tiers"
    )
    fallback_connection = models.ForeignKey(
        AiConnection,
        models.PROTECT,
        verbose_name=_("fallback connection"),
        null=True,
        blank=True,
        related_name="fallback_tiers",
    )
    fallback_model = models.ForeignKey(
        AiModel,
        models.PROTECT,
        verbose_name=_("fallback model"),
        null=True,
        blank=True,
        related_name="fallback_tiers",
    )

    natural_key_lookups = ("tier",)

    class Meta:
        verbose_name = _("tier")
        verbose_name_plural = _("tiers")

    def __str__(self) -> str:
        return str(AiTier(self.tier).label)

    def natural_key(self) -> tuple[str, ...]:
        return (self.tier,)
