"""What translation jobs remember: the merchant's glossary, and which texts a model wrote."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class AiGlossaryTerm(models.Model):
    """How a term of the shop's own language is to be said in another."""

    term = models.CharField(_("term"), max_length=200)
    language = models.CharField(_("language"), max_length=35, blank=True)
    translation = models.CharField(
        _("translation"),
        max_length=200,
        blank=True,
        help_text=_("Leave it empty for a name that is never translated."),
    )

    class Meta:
        verbose_name = _("glossary term")
        verbose_name_plural = _("glossary terms")
        ordering = ["term", "language"]

    def __str__(self) -> str:
        return self.term


class AiTranslation(models.Model):
    """One field of one row that a job has translated into one language.

    The text itself is in the shop's table. While its digest is the one kept here, no person has
    changed it, and the source's digest tells whether it is up to date.
    """

    target_type = models.CharField(max_length=150)
    target_id = models.CharField(max_length=255)
    language = models.CharField(max_length=35)
    field = models.CharField(max_length=100)
    source_digest = models.CharField(max_length=32)
    text_digest = models.CharField(max_length=32)
    provenance = models.JSONField(null=True, blank=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["target_type", "target_id", "language", "field"],
                name="aigateway_one_translation",
            )
        ]

    def __str__(self) -> str:
        return f"{self.target_type} {self.target_id}: {self.field} ({self.language})"
