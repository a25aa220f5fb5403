from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("aigateway", "0011_retirement_alert"),
    ]

    operations = [
        migrations.AddField(
            model_name="aimodel",
            name="base_model",
            field=models.CharField(
                blank=True, default="", max_length=128, verbose_name="model served"
            ),
        ),
    ]
