from django.db import models

from aigateway.fields import AiProvenanceField


class Tea(models.Model):
    name = models.CharField(max_length=50)
    price = models.DecimalField(max_digits=6, decimal_places=2, default=10)
    description = models.TextField(blank=True)
    provenance = AiProvenanceField()

    def __str__(self):
        return self.name
