"""Frees the provider columns from a fixed list, and stores the fields that a provider declares."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("aigateway", "0006_model_alert"),
    ]

    operations = [
        migrations.AddField(
            model_name="aiconnection",
            name="details",
            field=models.JSONField(
                blank=True, default=dict, editable=False, verbose_name="provider's settings"
            ),
        ),
        migrations.AddField(
            model_name="aiconnection",
            name="encrypted_details",
            field=models.JSONField(
                blank=True, default=dict, editable=False, verbose_name="provider's secrets"
            ),
        ),
        migrations.AlterField(
            model_name="aiconnection",
            name="provider",
            field=models.CharField(max_length=32, verbose_name="provider"),
        ),
        migrations.AlterField(
            model_name="aimodel",
            name="provider",
            field=models.CharField(max_length=32, verbose_name="provider"),
        ),
    ]
