"""Keeps a run that was killed before the upgrade from buying a row twice.

The first release did not note which of the items in a worker's hands had been sent. Any of them
may have been billed, so they are asked again only on request.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def mark_as_sent(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    items = apps.get_model("aigateway", "AiBulkItem").objects.using(schema_editor.connection.alias)
    items.filter(status="claimed").update(status="sent")


class Migration(migrations.Migration):
    dependencies = [("aigateway", "0020_owner_indexes")]
    operations = [
        migrations.RunPython(
            mark_as_sent, migrations.RunPython.noop, hints={"model_name": "aibulkitem"}
        )
    ]
