"""Gives Scaleway's and OVHcloud's reasoning models their least reasoning.

Shipped rows follow the catalogue by themselves. This reaches those that a merchant has edited or
entered, which upgrades otherwise leave alone.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

LEAST_THINKING = {
    "scaleway": {
        "deepseek-v4-flash-0731": "none",
        "gemma-4-26b-a4b-it": "none",
        "gpt-oss-120b": "low",
        "mistral-medium-3.5-128b": "none",
        "qwen3.5-397b-a17b": "none",
        "qwen3.6-35b-a3b": "none",
    },
    "ovhcloud": {
        "gpt-oss-20b": "low",
        "gpt-oss-120b": "low",
        "Qwen3.5-9B": "none",
        "Qwen3.5-397B-A17B": "none",
        "Qwen3.6-27B": "none",
    },
}


def fill_least_thinking(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    models = apps.get_model("aigateway", "AiModel")._base_manager
    unset = models.using(schema_editor.connection.alias).filter(least_thinking="")
    for provider, by_name in LEAST_THINKING.items():
        for name, least in by_name.items():
            unset.filter(provider=provider, name__iexact=name).update(least_thinking=least)


class Migration(migrations.Migration):
    dependencies = [("aigateway", "0007_provider_details")]

    operations = [
        migrations.RunPython(
            fill_least_thinking, migrations.RunPython.noop, hints={"model_name": "aimodel"}
        )
    ]
