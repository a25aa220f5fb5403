"""The forms that the back office has received, stored so that it acts only once on each."""

from django.db import models
from django.utils import timezone


class AiFormSubmission(models.Model):
    """One sending of a form. It holds nothing of what was typed: `key` is a keyed hash."""

    key = models.CharField(primary_key=True, max_length=64)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Where the form led. Empty while the view is still at work.
    location = models.TextField(blank=True)
    # What the person was told, as pairs of a level and HTML.
    messages = models.JSONField(default=list)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.key
