"""Gives recent daily totals their connection and their estimated cost, as the log has them.

Only this month and the last are filled in, since those are the ones that invoices still correct.
The log is only read, and the totals are changed one at a time, so no call has to wait.
"""

from datetime import timedelta

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Max, Min, Q, Sum
from django.utils import timezone

KEY = ("day", "usage_id", "on_behalf_of", "provider", "model", "currency", "status")
# Two whole months, and a day for the time zone.
RECENT = timedelta(days=63)


def fill_in(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    log = apps.get_model("aigateway", "AiUsageLog").objects.using(alias)
    totals = apps.get_model("aigateway", "AiDailyTotal").objects.using(alias)
    recent = log.filter(created_at__gte=timezone.now() - RECENT).order_by()
    groups = recent.values(*KEY).annotate(
        first_code=Min("connection_code"),
        last_code=Max("connection_code"),
        estimated_sum=Sum("cost", filter=Q(estimated=True)),
    )
    for group in list(groups):
        total = totals.filter(connection_code="", **{name: group[name] for name in KEY})
        # A total that two connections share stays without one.
        is_shared = group["first_code"] != group["last_code"]
        total.update(
            connection_code="" if is_shared else group["first_code"],
            estimated_cost=group["estimated_sum"] or 0,
        )


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("aigateway", "0002_invoices_and_submissions")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
