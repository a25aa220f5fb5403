import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Product",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("slug", models.SlugField(unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("black", "Black tea"),
                            ("green", "Green tea"),
                            ("oolong", "Oolong"),
                            ("white", "White tea"),
                            ("herbal", "Herbal infusion"),
                        ],
                        max_length=16,
                        verbose_name="kind",
                    ),
                ),
                ("origin", models.CharField(max_length=100, verbose_name="origin")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                ("brewing", models.CharField(blank=True, max_length=100, verbose_name="brewing")),
                (
                    "price",
                    models.DecimalField(
                        decimal_places=2, max_digits=8, verbose_name="price (€ per 100 g)"
                    ),
                ),
                ("stock", models.PositiveIntegerField(default=0, verbose_name="tins in stock")),
                (
                    "colour",
                    models.CharField(
                        default="#4f6f52",
                        max_length=7,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^#[0-9a-fA-F]{6}\\Z", "Enter a colour such as #4f6f52."
                            )
                        ],
                        verbose_name="colour of the tin",
                    ),
                ),
            ],
            options={
                "verbose_name": "product",
                "verbose_name_plural": "products",
                "ordering": ["id"],
            },
        ),
    ]
