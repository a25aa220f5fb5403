from django.db import migrations, models

import aigateway.fields


def copy_english(apps, schema_editor):
    """The texts that the shop already has are its English ones."""
    columns = {f"{name}_en": models.F(name) for name in ("name", "notes", "description")}
    apps.get_model("shop", "Product").objects.update(**columns)


class Migration(migrations.Migration):
    dependencies = [
        ("shop", "0002_orders_reviews_and_marks"),
    ]

    operations = [
        migrations.AddField(
            model_name="product",
            name="description_en",
            field=models.TextField(blank=True, null=True, verbose_name="description"),
        ),
        migrations.AddField(
            model_name="product",
            name="description_fr",
            field=models.TextField(blank=True, null=True, verbose_name="description"),
        ),
        migrations.AddField(
            model_name="product",
            name="name_en",
            field=models.CharField(max_length=100, null=True, verbose_name="name"),
        ),
        migrations.AddField(
            model_name="product",
            name="name_fr",
            field=models.CharField(max_length=100, null=True, verbose_name="name"),
        ),
        migrations.AddField(
            model_name="product",
            name="notes_en",
            field=models.CharField(
                blank=True, max_length=100, null=True, verbose_name="tasting notes"
            ),
        ),
        migrations.AddField(
            model_name="product",
            name="notes_fr",
            field=models.CharField(
                blank=True, max_length=100, null=True, verbose_name="tasting notes"
            ),
        ),
        migrations.AddField(
            model_name="product",
            name="picture",
            field=models.ImageField(blank=True, upload_to="products", verbose_name="picture"),
        ),
        migrations.AddField(
            model_name="product",
            name="picture_alt",
            field=models.CharField(
                blank=True, max_length=150, verbose_name="what the picture shows"
            ),
        ),
        migrations.AddField(
            model_name="product",
            name="picture_alt_en",
            field=models.CharField(
                blank=True, max_length=150, null=True, verbose_name="what the picture shows"
            ),
        ),
        migrations.AddField(
            model_name="product",
            name="picture_alt_fr",
            field=models.CharField(
                blank=True, max_length=150, null=True, verbose_name="what the picture shows"
            ),
        ),
        migrations.AddField(
            model_name="product",
            name="picture_alt_provenance",
            field=aigateway.fields.AiProvenanceField(blank=True, editable=False, null=True),
        ),
        migrations.RunPython(copy_english, migrations.RunPython.noop),
    ]
