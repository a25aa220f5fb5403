from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("aigateway", "0010_review_of_proposals"),
    ]

    operations = [
        migrations.AddField(
            model_name="aialert",
            name="retires_on",
            field=models.DateField(blank=True, null=True, verbose_name="retires on"),
        ),
        migrations.AlterField(
            model_name="aialert",
            name="kind",
            field=models.CharField(
                choices=[
                    ("budget_nearly_spent", "Budget at 80%"),
                    ("budget_spent", "Budget used up"),
                    ("cap_nearly_spent", "Monthly cap at 80%"),
                    ("cap_spent", "Monthly cap used up"),
                    ("calls_refused", "Calls refused for lack of money"),
                    ("key_rejected", "Key rejected"),
                    ("model_not_found", "Model unknown to its provider"),
                    ("model_retiring", "Model near its end"),
                    ("quota_spent", "Provider's quota used up"),
                    ("shared_address", "Visitors share one limit"),
                ],
                max_length=32,
                verbose_name="alert",
            ),
        ),
    ]
