"""The corrections that made a month's recorded spend equal to a provider's invoice."""

from decimal import Decimal

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from aigateway.models.fields import AmountField


class AiInvoiceCorrection(models.Model):
    """Who corrected which account's month, and by how much. The log holds each usage's share."""

    # The first day of that month.
    month = models.DateField(_("month"))
    provider = models.CharField(_("provider"), max_length=32)
    connection_code = models.CharField(_("connection"), max_length=64, blank=True)
    currency = models.CharField(_("currency"), max_length=3)
    recorded = AmountField(_("recorded"))
    invoiced = AmountField(_("invoiced"))
    reference = models.CharField(_("invoice number"), max_length=100, blank=True)
    # A name and not a key, so that the record outlives the account.
    author = models.CharField(_("corrected by"), max_length=255, blank=True)
    created_at = models.DateTimeField(_("time"), default=timezone.now)

    class Meta:
        verbose_name = _("invoice correction")
        verbose_name_plural = _("invoice corrections")
        default_permissions = ("add", "view")
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.connection_code or self.provider} {self.month:%Y-%m}"

    @property
    def difference(self) -> Decimal:
        difference: Decimal = self.invoiced - self.recorded
        return difference

    @property
    def correlation_id(self) -> str:
        """What its entries in the log have in common."""
        return f"invoice.{self.pk}"
