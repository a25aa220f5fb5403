"""Indexes the owner of stored prompts and of tool calls, two tables that grow with the log.

PostgreSQL would keep every call waiting while it built these indexes in the usual way, and can
build one concurrently only outside a transaction. MariaDB lets writes go on by itself.
"""

from collections.abc import Iterator
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models, router

INDEXES = {
    "AiStoredPrompt": models.Index(fields=["owner"], name="aigateway_prompt_owner"),
    "AiToolCallLog": models.Index(fields=["owner"], name="aigateway_tool_call_owner"),
}


def indexes_for(apps: Apps, schema_editor: Any) -> Iterator[tuple[Any, models.Index]]:
    for name, index in INDEXES.items():
        model = apps.get_model("aigateway", name)
        if router.allow_migrate_model(schema_editor.connection.alias, model):
            yield model, index


def add_indexes(apps: Apps, schema_editor: Any) -> None:
    # An interrupted attempt may have left one, which on PostgreSQL is unusable.
    remove_indexes(apps, schema_editor)
    for model, index in indexes_for(apps, schema_editor):
        if schema_editor.connection.vendor == "postgresql":
            schema_editor.add_index(model, index, concurrently=True)
        else:
            schema_editor.add_index(model, index)


def remove_indexes(apps: Apps, schema_editor: Any) -> None:
    db = schema_editor.connection
    for model, index in indexes_for(apps, schema_editor):
        with db.cursor() as cursor:
            present = db.introspection.get_constraints(cursor, model._meta.db_table)
        if index.name in present:
            schema_editor.remove_index(model, index)


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("aigateway", "0019_comparisons")]
    operations = [migrations.RunPython(add_indexes, remove_indexes)]
