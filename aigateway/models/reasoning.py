"""A model's signed reasoning, kept for clients that do not send it back themselves."""

from django.db import models

from aigateway.models.fields import OwnerField


class AiSavedReasoning(models.Model):
    """The reasoning of one turn. Only the client has the secret that finds and decrypts it."""

    digest = models.CharField(primary_key=True, max_length=64)
    owner = OwnerField()
    encrypted = models.TextField()
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest
