from django.db import migrations


class Migration(migrations.Migration):
    """Grants it to nobody: the shop's own staff cannot be told from a partner's former users."""

    dependencies = [("aigateway_oscar", "0001_initial")]

    operations = [
        migrations.AlterModelOptions(
            name="generateddescription",
            options={
                "default_permissions": (),
                "permissions": [
                    ("reach_all_partners", "Can reach every partner's records with AI tools")
                ],
                "verbose_name": "generated description",
                "verbose_name_plural": "generated descriptions",
            },
        ),
    ]
