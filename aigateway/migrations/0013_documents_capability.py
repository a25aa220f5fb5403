"""Lets OpenAI's, Anthropic's and Mistral's models read PDFs, as all those that see images do.

Shipped rows follow the catalogue by themselves. This reaches those that a merchant has edited,
imported or entered, which upgrades otherwise leave alone.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

PROVIDERS = ["anthropic", "mistral", "openai"]


def add_documents(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    models = apps.get_model("aigateway", "AiModel")._base_manager
    rows = models.using(schema_editor.connection.alias).filter(provider__in=PROVIDERS)
    for pk, capabilities in list(rows.values_list("pk", "capabilities")):
        if "vision" in capabilities:
            rows.filter(pk=pk).update(capabilities=sorted({*capabilities, "documents"}))


class Migration(migrations.Migration):
    # While calls write to SQLite, a transaction that reads first would fail to write.
    atomic = False
    dependencies = [("aigateway", "0012_base_model")]

    operations = [
        migrations.RunPython(
            add_documents, migrations.RunPython.noop, hints={"model_name": "aimodel"}
        )
    ]
