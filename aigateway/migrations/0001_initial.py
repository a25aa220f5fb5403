import uuid
from decimal import Decimal

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import aigateway.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AiAlert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("budget_nearly_spent", "Budget at 80%"),
                            ("budget_spent", "Budget used up"),
                            ("cap_nearly_spent", "Monthly cap at 80%"),
                            ("cap_spent", "Monthly cap used up"),
                            ("calls_refused", "Calls refused for lack of money"),
                            ("key_rejected", "Key rejected"),
                            ("quota_spent", "Provider's quota used up"),
                        ],
                        max_length=32,
                        verbose_name="alert",
                    ),
                ),
                ("subject", models.CharField(blank=True, max_length=255, verbose_name="about")),
                (
                    "spent",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="spent"
                    ),
                ),
                (
                    "limit",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="limit"
                    ),
                ),
                ("currency", models.CharField(blank=True, max_length=3, verbose_name="currency")),
                (
                    "created_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="time"
                    ),
                ),
                ("emailed", models.BooleanField(default=False, verbose_name="e-mailed")),
            ],
            options={
                "verbose_name": "alert",
                "verbose_name_plural": "alerts",
                "ordering": ["-created_at"],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="AiBulkRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("job", models.CharField(max_length=128, verbose_name="job")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created at")),
                ("created_by_id", models.CharField(blank=True, max_length=255)),
                (
                    "created_by",
                    models.CharField(blank=True, max_length=255, verbose_name="created by"),
                ),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Not started"),
                            ("queued", "Waiting for a worker"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("stopped", "Stopped"),
                            ("finished", "Finished"),
                        ],
                        default="draft",
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                ("sample", models.PositiveSmallIntegerField(default=0)),
                ("concurrency", models.PositiveSmallIntegerField(verbose_name="calls at once")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                ("ceiling", aigateway.models.fields.AmountField(verbose_name="spending ceiling")),
                (
                    "spent",
                    aigateway.models.fields.AmountField(default=Decimal("0"), verbose_name="spent"),
                ),
                ("likely_per_item", aigateway.models.fields.AmountField()),
                ("most_per_item", aigateway.models.fields.AmountField()),
                (
                    "leased",
                    models.CharField(editable=False, max_length=128, null=True, unique=True),
                ),
                ("worker", models.UUIDField(editable=False, null=True)),
                ("seen_at", models.FloatField(default=0, editable=False)),
            ],
            options={
                "verbose_name": "bulk run",
                "verbose_name_plural": "bulk runs",
                "ordering": ["-pk"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AiChatExchange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("conversation", models.CharField(db_index=True, max_length=64)),
                ("question", models.TextField()),
                ("answer", models.TextField(blank=True)),
                ("notes", models.JSONField(blank=True, default=list)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "verbose_name": "chat exchange",
                "verbose_name_plural": "chat exchanges",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AiConnection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=64, unique=True, verbose_name="code")),
                ("title", models.CharField(max_length=255, verbose_name="name")),
                (
                    "provider",
                    models.CharField(
                        choices=[
                            ("mistral", "Mistral"),
                            ("anthropic", "Anthropic"),
                            ("openai", "OpenAI"),
                            ("openai_compatible", "OpenAI-compatible server"),
                            ("scaleway", "Scaleway"),
                            ("ovhcloud", "OVHcloud"),
                            ("albert", "Albert"),
                            ("ollama", "Ollama"),
                            ("thelia_ai", "Thelia AI"),
                        ],
                        max_length=32,
                        verbose_name="provider",
                    ),
                ),
                ("base_url", models.CharField(max_length=2048, verbose_name="address")),
                ("encrypted_key", models.TextField(blank=True, editable=False)),
                (
                    "api_key_env",
                    models.CharField(
                        blank=True, max_length=128, verbose_name="environment variable"
                    ),
                ),
                (
                    "jurisdiction",
                    models.CharField(
                        choices=[
                            ("eu", "In the European Union"),
                            ("outside_eu", "Outside the European Union"),
                        ],
                        max_length=16,
                        verbose_name="data is processed",
                    ),
                ),
                (
                    "price_factor",
                    aigateway.models.fields.AmountField(
                        default=Decimal("1"), verbose_name="price factor"
                    ),
                ),
                (
                    "allow_private_network",
                    models.BooleanField(default=False, verbose_name="private network"),
                ),
                ("active", models.BooleanField(default=True, verbose_name="active")),
                (
                    "tested_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last test"),
                ),
                ("test_failure", models.CharField(blank=True, editable=False, max_length=32)),
            ],
            options={
                "verbose_name": "connection",
                "verbose_name_plural": "connections",
                "ordering": ["title", "code"],
            },
        ),
        migrations.CreateModel(
            name="AiCounter",
            fields=[
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("used", models.BigIntegerField()),
                ("held", models.BigIntegerField()),
                ("expires", models.BigIntegerField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AiSettingsVersion",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False),
                ),
                ("token", models.CharField(max_length=32)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AiShopSetting",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="AI is on")),
                (
                    "mcp_enabled",
                    models.BooleanField(default=False, verbose_name="MCP server is on"),
                ),
                ("european_union_only", models.BooleanField(default=False, verbose_name="EU only")),
                (
                    "monthly_cap",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="monthly cap"
                    ),
                ),
                (
                    "currency",
                    models.CharField(default="USD", max_length=3, verbose_name="budget currency"),
                ),
                (
                    "exchange_rates",
                    models.JSONField(blank=True, default=dict, verbose_name="exchange rates"),
                ),
                (
                    "alert_emails",
                    models.JSONField(blank=True, default=list, verbose_name="send alerts to"),
                ),
            ],
            options={
                "verbose_name": "shop settings",
                "verbose_name_plural": "shop settings",
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.CreateModel(
            name="AiStoredPrompt",
            fields=[
                ("log_id", models.UUIDField(primary_key=True, serialize=False)),
                ("prompt", models.TextField(verbose_name="prompt")),
                ("answer", models.TextField(blank=True, verbose_name="answer")),
                ("expires_at", models.DateTimeField(db_index=True, verbose_name="kept until")),
            ],
            options={
                "verbose_name": "stored prompt",
                "verbose_name_plural": "stored prompts",
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="AiDailyTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField(verbose_name="day")),
                ("usage_id", models.CharField(max_length=128, verbose_name="usage")),
                (
                    "on_behalf_of",
                    models.CharField(
                        blank=True, db_default="", max_length=128, verbose_name="on behalf of"
                    ),
                ),
                ("provider", models.CharField(blank=True, max_length=32, verbose_name="provider")),
                ("model", models.CharField(blank=True, max_length=128, verbose_name="model")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "In progress"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("aborted", "Abandoned"),
                            ("rejected", "Refused"),
                            ("blocked", "Blocked"),
                        ],
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                ("count", models.BigIntegerField(db_default=1, verbose_name="calls")),
                ("input_tokens", models.BigIntegerField(db_default=0, verbose_name="input tokens")),
                (
                    "output_tokens",
                    models.BigIntegerField(db_default=0, verbose_name="output tokens"),
                ),
                (
                    "cache_read_tokens",
                    models.BigIntegerField(db_default=0, verbose_name="tokens read from cache"),
                ),
                (
                    "cache_write_tokens",
                    models.BigIntegerField(db_default=0, verbose_name="tokens written to cache"),
                ),
                (
                    "cost",
                    aigateway.models.fields.AmountField(default=Decimal("0"), verbose_name="cost"),
                ),
            ],
            options={
                "verbose_name": "consumption",
                "verbose_name_plural": "consumption",
                "default_permissions": ("view",),
                "constraints": [
                    models.UniqueConstraint(
                        fields=(
                            "day",
                            "usage_id",
                            "on_behalf_of",
                            "provider",
                            "model",
                            "currency",
                            "status",
                        ),
                        name="aigateway_one_total_per_day",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="AiModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "provider",
                    models.CharField(
                        choices=[
                            ("mistral", "Mistral"),
                            ("anthropic", "Anthropic"),
                            ("openai", "OpenAI"),
                            ("openai_compatible", "OpenAI-compatible server"),
                            ("scaleway", "Scaleway"),
                            ("ovhcloud", "OVHcloud"),
                            ("albert", "Albert"),
                            ("ollama", "Ollama"),
                            ("thelia_ai", "Thelia AI"),
                        ],
                        max_length=32,
                        verbose_name="provider",
                    ),
                ),
                ("name", models.CharField(max_length=128, verbose_name="name")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("shipped", "Shipped"),
                            ("imported", "Imported"),
                            ("edited", "Edited"),
                        ],
                        default="edited",
                        editable=False,
                        max_length=16,
                        verbose_name="origin",
                    ),
                ),
                (
                    "capabilities",
                    models.JSONField(blank=True, default=list, verbose_name="capabilities"),
                ),
                (
                    "context_size",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="context size"),
                ),
                (
                    "max_output_tokens",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="longest answer"
                    ),
                ),
                (
                    "least_thinking",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("disabled", "Reasoning can be turned off"),
                            ("between_tools", "Reasons only between tools"),
                            ("adaptive", "Always reasons, adaptively"),
                            ("none", "Takes the effort “none”"),
                            ("low", "Takes the effort “low” at least"),
                        ],
                        max_length=16,
                        verbose_name="least reasoning",
                    ),
                ),
                (
                    "currency",
                    models.CharField(default="USD", max_length=3, verbose_name="currency"),
                ),
                (
                    "input_price",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="input price"
                    ),
                ),
                (
                    "output_price",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="output price"
                    ),
                ),
                (
                    "cache_read_price",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="cache read price"
                    ),
                ),
                (
                    "cache_write_price",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="cache write price"
                    ),
                ),
                (
                    "long_prompt_tokens",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="long prompts start above"
                    ),
                ),
                (
                    "long_input_price",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="long-prompt input price"
                    ),
                ),
                (
                    "long_output_price",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="long-prompt output price"
                    ),
                ),
                (
                    "long_cache_read_price",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="long-prompt cache read price"
                    ),
                ),
                (
                    "long_cache_write_price",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="long-prompt cache write price"
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="own_models",
                        to="aigateway.aiconnection",
                        verbose_name="connection",
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
                "verbose_name_plural": "models",
                "ordering": ["provider", "name", "id"],
            },
        ),
        migrations.CreateModel(
            name="AiProposal",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(verbose_name="proposed at")),
                (
                    "expires_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="expires at"),
                ),
                ("action", models.CharField(max_length=128, verbose_name="action")),
                ("permission", models.CharField(max_length=255, verbose_name="permission")),
                ("key", models.CharField(blank=True, max_length=255, verbose_name="key")),
                ("key_digest", models.UUIDField(editable=False, null=True, unique=True)),
                ("summary", models.TextField(verbose_name="summary")),
                ("target", models.CharField(max_length=255, verbose_name="target")),
                ("target_type", models.CharField(blank=True, max_length=255)),
                ("target_id", models.CharField(blank=True, max_length=255)),
                ("arguments", models.JSONField(blank=True, default=dict, verbose_name="arguments")),
                (
                    "arguments_purged",
                    models.BooleanField(default=False, verbose_name="arguments were purged"),
                ),
                ("before", models.JSONField(blank=True, default=dict, verbose_name="before")),
                ("after", models.JSONField(blank=True, default=dict, verbose_name="after")),
                ("provenance", models.JSONField(blank=True, null=True, verbose_name="provenance")),
                ("extra", models.JSONField(blank=True, default=dict)),
                (
                    "channel",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("console", "Console"),
                            ("admin", "Back office"),
                            ("chat", "Chat"),
                            ("mcp", "MCP"),
                        ],
                        max_length=16,
                        verbose_name="channel",
                    ),
                ),
                ("usage_id", models.CharField(blank=True, max_length=128, verbose_name="usage")),
                (
                    "correlation_id",
                    models.CharField(blank=True, max_length=64, verbose_name="correlation id"),
                ),
                (
                    "token_id",
                    models.UUIDField(blank=True, db_index=True, null=True, verbose_name="token"),
                ),
                ("proposed_by_id", models.CharField(blank=True, max_length=255)),
                (
                    "proposed_by",
                    models.CharField(blank=True, max_length=255, verbose_name="proposed for"),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Waiting for approval"),
                            ("applying", "Being applied"),
                            ("applied", "Applied"),
                            ("rejected", "Rejected"),
                            ("failed", "Could not be applied"),
                            ("expired", "Expired"),
                            ("interrupted", "Interrupted"),
                            ("closed", "Closed after an interruption"),
                        ],
                        default="pending",
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                (
                    "decided_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="decided at"),
                ),
                ("decided_by_id", models.CharField(blank=True, max_length=255)),
                (
                    "decided_by",
                    models.CharField(blank=True, max_length=255, verbose_name="decided by"),
                ),
                (
                    "closed_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="closed at"),
                ),
                (
                    "closed_by",
                    models.CharField(blank=True, max_length=255, verbose_name="closed by"),
                ),
            ],
            options={
                "verbose_name": "proposal",
                "verbose_name_plural": "proposals",
                "ordering": ["-created_at"],
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["status", "created_at"], name="aigateway_proposal_status"),
                    models.Index(fields=["status", "expires_at"], name="aigateway_proposal_expiry"),
                    models.Index(fields=["action", "status"], name="aigateway_proposal_action"),
                    models.Index(fields=["correlation_id"], name="aigateway_proposal_correlation"),
                ],
            },
        ),
        migrations.CreateModel(
            name="AiTierAssignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "tier",
                    models.CharField(
                        choices=[
                            ("fast", "Fast"),
                            ("standard", "Standard"),
                            ("advanced", "Advanced"),
                        ],
                        max_length=16,
                        unique=True,
                        verbose_name="tier",
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tiers",
                        to="aigateway.aiconnection",
                        verbose_name="connection",
                    ),
                ),
                (
                    "fallback_connection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="fallback_tiers",
                        to="aigateway.aiconnection",
                        verbose_name="fallback connection",
                    ),
                ),
                (
                    "fallback_model",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="fallback_tiers",
                        to="aigateway.aimodel",
                        verbose_name="fallback model",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tiers",
                        to="aigateway.aimodel",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "verbose_name": "tier",
                "verbose_name_plural": "tiers",
            },
        ),
        migrations.CreateModel(
            name="AiToken",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "last_characters",
                    models.CharField(editable=False, max_length=4, verbose_name="ends with"),
                ),
                ("permissions", models.JSONField(default=list, verbose_name="permissions")),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created at"
                    ),
                ),
                ("expires_at", models.DateTimeField(verbose_name="expires at")),
                (
                    "revoked_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="revoked at"),
                ),
                (
                    "last_used_at",
                    models.DateTimeField(blank=True, null=True, verbose_name="last used at"),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
            ],
            options={
                "verbose_name": "MCP token",
                "verbose_name_plural": "MCP tokens",
                "ordering": ["-created_at"],
                "default_permissions": ("add", "change", "view"),
            },
        ),
        migrations.CreateModel(
            name="AiToolCallLog",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(verbose_name="time")),
                ("tool", models.CharField(blank=True, max_length=128, verbose_name="tool")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("succeeded", "Succeeded"),
                            ("pending_approval", "Sent for approval"),
                            ("invalid_arguments", "Invalid arguments"),
                            ("unknown_tool", "Unknown tool"),
                            ("limited", "Too many calls"),
                            ("too_large", "Result too large"),
                            ("failed", "Failed"),
                        ],
                        max_length=24,
                        verbose_name="status",
                    ),
                ),
                ("reason", models.CharField(blank=True, max_length=64, verbose_name="reason")),
                ("arguments", models.TextField(blank=True, verbose_name="arguments")),
                (
                    "arguments_purged",
                    models.BooleanField(default=False, verbose_name="arguments were purged"),
                ),
                (
                    "result_bytes",
                    models.PositiveIntegerField(default=0, verbose_name="size of the result"),
                ),
                (
                    "latency_milliseconds",
                    models.PositiveIntegerField(default=0, verbose_name="latency (ms)"),
                ),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("console", "Console"),
                            ("admin", "Back office"),
                            ("chat", "Chat"),
                            ("mcp", "MCP"),
                        ],
                        max_length=16,
                        verbose_name="channel",
                    ),
                ),
                ("usage_id", models.CharField(blank=True, max_length=128, verbose_name="usage")),
                ("correlation_id", models.CharField(max_length=64, verbose_name="correlation id")),
                (
                    "actor_type",
                    models.CharField(
                        choices=[
                            ("admin", "Administrator"),
                            ("customer", "Customer"),
                            ("visitor", "Visitor"),
                            ("system", "System"),
                        ],
                        max_length=16,
                        verbose_name="actor",
                    ),
                ),
                ("actor_hash", models.CharField(max_length=32, verbose_name="actor's hash")),
                ("token_id", models.UUIDField(blank=True, null=True, verbose_name="token")),
                ("proposal_id", models.UUIDField(blank=True, null=True, verbose_name="proposal")),
                (
                    "risky_offer",
                    models.BooleanField(
                        default=False, verbose_name="the offer gathered all three risks"
                    ),
                ),
            ],
            options={
                "verbose_name": "tool call",
                "verbose_name_plural": "tool calls",
                "ordering": ["-created_at"],
                "permissions": [("use_assistant", "Can use the assistant")],
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["created_at"], name="aigateway_call_time"),
                    models.Index(fields=["correlation_id"], name="aigateway_call_correlation"),
                    models.Index(
                        fields=["arguments_purged", "created_at"], name="aigateway_call_purge"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="AiUsageLog",
            fields=[
                ("day", models.DateField(verbose_name="day")),
                ("usage_id", models.CharField(max_length=128, verbose_name="usage")),
                (
                    "on_behalf_of",
                    models.CharField(
                        blank=True, db_default="", max_length=128, verbose_name="on behalf of"
                    ),
                ),
                ("provider", models.CharField(blank=True, max_length=32, verbose_name="provider")),
                ("model", models.CharField(blank=True, max_length=128, verbose_name="model")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "In progress"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("aborted", "Abandoned"),
                            ("rejected", "Refused"),
                            ("blocked", "Blocked"),
                        ],
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                ("count", models.BigIntegerField(db_default=1, verbose_name="calls")),
                ("input_tokens", models.BigIntegerField(db_default=0, verbose_name="input tokens")),
                (
                    "output_tokens",
                    models.BigIntegerField(db_default=0, verbose_name="output tokens"),
                ),
                (
                    "cache_read_tokens",
                    models.BigIntegerField(db_default=0, verbose_name="tokens read from cache"),
                ),
                (
                    "cache_write_tokens",
                    models.BigIntegerField(db_default=0, verbose_name="tokens written to cache"),
                ),
                (
                    "cost",
                    aigateway.models.fields.AmountField(default=Decimal("0"), verbose_name="cost"),
                ),
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(verbose_name="time")),
                (
                    "connection_code",
                    models.CharField(blank=True, max_length=64, verbose_name="connection"),
                ),
                (
                    "actor_type",
                    models.CharField(
                        choices=[
                            ("admin", "Administrator"),
                            ("customer", "Customer"),
                            ("visitor", "Visitor"),
                            ("system", "System"),
                        ],
                        max_length=16,
                        verbose_name="actor",
                    ),
                ),
                ("actor_hash", models.CharField(max_length=32, verbose_name="actor's hash")),
                (
                    "correlation_id",
                    models.CharField(blank=True, max_length=64, verbose_name="correlation id"),
                ),
                (
                    "provider_request_id",
                    models.CharField(
                        blank=True,
                        db_default="",
                        max_length=255,
                        verbose_name="provider's request id",
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True, db_default="", max_length=64, verbose_name="reason"
                    ),
                ),
                (
                    "http_status",
                    models.PositiveSmallIntegerField(
                        blank=True, null=True, verbose_name="HTTP status"
                    ),
                ),
                (
                    "finish_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("completed", "Completed"),
                            ("max_tokens", "Reached the answer limit"),
                            ("tool_calls", "Asked for tools"),
                            ("content_filter", "Refused by the provider"),
                            ("other", "Other"),
                        ],
                        db_default="",
                        max_length=16,
                        verbose_name="end of the answer",
                    ),
                ),
                (
                    "latency_milliseconds",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="latency (ms)"),
                ),
                ("verdicts", models.JSONField(blank=True, default=list, verbose_name="verdicts")),
                (
                    "estimated",
                    models.BooleanField(db_default=False, verbose_name="cost is estimated"),
                ),
                (
                    "hold",
                    aigateway.models.fields.AmountField(default=Decimal("0"), verbose_name="held"),
                ),
                ("counter_keys", models.TextField(blank=True, editable=False)),
                ("deadline", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "verbose_name": "log entry",
                "verbose_name_plural": "log",
                "ordering": ["-created_at"],
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["created_at"], name="aigateway_log_time"),
                    models.Index(fields=["usage_id", "created_at"], name="aigateway_log_usage"),
                    models.Index(fields=["status", "created_at"], name="aigateway_log_status"),
                    models.Index(fields=["correlation_id"], name="aigateway_log_correlation"),
                    models.Index(fields=["provider_request_id"], name="aigateway_log_request"),
                ],
            },
        ),
        migrations.CreateModel(
            name="AiUsageSetting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("usage_id", models.CharField(max_length=128, unique=True, verbose_name="usage")),
                ("enabled", models.BooleanField(default=True, verbose_name="turned on")),
                (
                    "tier",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("fast", "Fast"),
                            ("standard", "Standard"),
                            ("advanced", "Advanced"),
                        ],
                        max_length=16,
                        verbose_name="tier",
                    ),
                ),
                (
                    "monthly_budget",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="monthly budget"
                    ),
                ),
                (
                    "daily_budget_per_person",
                    aigateway.models.fields.AmountField(
                        blank=True, null=True, verbose_name="daily limit per person"
                    ),
                ),
                (
                    "requests_per_minute",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="requests per minute"
                    ),
                ),
                (
                    "requests_per_day",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="requests per day"
                    ),
                ),
                (
                    "max_input_characters",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="longest message"
                    ),
                ),
                (
                    "max_output_tokens",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="longest answer"
                    ),
                ),
                (
                    "guardrails",
                    models.JSONField(blank=True, default=dict, verbose_name="safety checks"),
                ),
                (
                    "show_notice",
                    models.BooleanField(default=True, verbose_name="show the AI notice"),
                ),
                (
                    "mark_content",
                    models.BooleanField(default=True, verbose_name="mark generated content"),
                ),
                (
                    "store_prompts",
                    models.BooleanField(default=False, verbose_name="store prompts and answers"),
                ),
                (
                    "prompt_retention_days",
                    models.PositiveSmallIntegerField(default=30, verbose_name="days to keep them"),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="pinned_usages",
                        to="aigateway.aiconnection",
                        verbose_name="pinned connection",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="pinned_usages",
                        to="aigateway.aimodel",
                        verbose_name="pinned model",
                    ),
                ),
            ],
            options={
                "verbose_name": "usage",
                "verbose_name_plural": "usages",
                "ordering": ["usage_id"],
            },
        ),
        migrations.CreateModel(
            name="AiBulkItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("object_id", models.CharField(max_length=255)),
                ("label", models.CharField(blank=True, max_length=255, verbose_name="item")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "To do"),
                            ("claimed", "Under way"),
                            ("done", "Sent for approval"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                        ],
                        default="waiting",
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="aigateway.aibulkrun",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["run", "status", "id"], name="aigateway_item_status")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="aimodel",
            constraint=models.UniqueConstraint(
                fields=("provider", "name", "connection"), name="aigateway_one_model_per_name"
            ),
        ),
    ]
