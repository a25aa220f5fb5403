from django.db import migrations, models

import aigateway.models.fields


def add_owner_without_index(model_name: str) -> migrations.SeparateDatabaseAndState:
    """For a large table, whose index `0020_owner_indexes` builds while calls go on."""
    column = models.CharField(max_length=32, null=True)
    return migrations.SeparateDatabaseAndState(
        database_operations=[migrations.AddField(model_name, "owner", column)],
        state_operations=[
            migrations.AddField(model_name, "owner", aigateway.models.fields.OwnerField())
        ],
    )


class Migration(migrations.Migration):
    dependencies = [
        ("aigateway", "0017_instructions"),
    ]

    operations = [
        migrations.CreateModel(
            name="AiStoredExchange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("usage_id", models.CharField(max_length=128, verbose_name="usage")),
                (
                    "correlation_id",
                    models.CharField(db_index=True, max_length=64, verbose_name="correlation id"),
                ),
                (
                    "owner",
                    aigateway.models.fields.OwnerField(
                        db_index=True, editable=False, max_length=32, null=True
                    ),
                ),
                ("question", models.TextField()),
                ("answer", models.TextField(blank=True)),
                ("tools", models.JSONField(blank=True, default=list)),
                ("log_ids", models.JSONField(blank=True, default=list)),
                ("log_id", models.UUIDField(blank=True, null=True)),
                (
                    "ending",
                    models.CharField(
                        choices=[
                            ("running", "Being answered"),
                            ("answered", "Answered"),
                            ("stopped", "Stopped, or the person left"),
                            ("too_long", "Cut at the length limit"),
                            ("failed", "Failed"),
                            ("handed_over", "Sent to a person"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(verbose_name="created at")),
                ("expires_at", models.DateTimeField(db_index=True, verbose_name="kept until")),
            ],
            options={
                "verbose_name": "stored exchange",
                "verbose_name_plural": "stored exchanges",
                "permissions": [
                    ("export_personal_data", "Can export a person's data"),
                    ("erase_personal_data", "Can erase a person's data"),
                ],
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="aisavedreasoning",
            name="owner",
            field=aigateway.models.fields.OwnerField(
                db_index=True, editable=False, max_length=32, null=True
            ),
        ),
        add_owner_without_index("aistoredprompt"),
        add_owner_without_index("aitoolcalllog"),
        migrations.CreateModel(
            name="AiFeedback",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("log_id", models.UUIDField(verbose_name="log entry")),
                (
                    "owner",
                    aigateway.models.fields.OwnerField(
                        db_index=True, editable=False, max_length=32, null=True
                    ),
                ),
                ("good", models.BooleanField()),
                ("comment", models.TextField(blank=True)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("rated", "Rated by a person"),
                            ("approved", "Its proposal was approved"),
                            ("edited", "Its proposal had to be edited"),
                            ("rejected", "Its proposal was rejected"),
                            ("returned", "Its proposal was asked for again"),
                        ],
                        max_length=16,
                    ),
                ),
                ("rated_at", models.DateTimeField()),
                ("usage_id", models.CharField(max_length=128, verbose_name="usage")),
                ("called_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "verbose_name": "rating",
                "verbose_name_plural": "ratings",
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["usage_id", "good"], name="aigateway_feedback_usage")
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("log_id", "owner"), name="aigateway_one_rating_each"
                    )
                ],
            },
        ),
    ]
