"""The log of tool calls. Like the ledger's tables, it holds no foreign key."""

from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from aigateway.models.fields import OwnerField
from aigateway.values import AiActorType


class ToolChannel(models.TextChoices):
    CONSOLE = "console", _("Console")
    ADMIN = "admin", _("Back office")
    CHAT = "chat", _("Chat")
    MCP = "mcp", "MCP"


class ToolStatus(models.TextChoices):
    SUCCEEDED = "succeeded", _("Succeeded")
    PENDING_APPROVAL = "pending_approval", _("Sent for approval")
    INVALID_ARGUMENTS = "invalid_arguments", _("Invalid arguments")
    UNKNOWN_TOOL = "unknown_tool", _("Unknown tool")
    LIMITED = "limited", _("Too many calls")
    TOO_LARGE = "too_large", _("Result too large")
    FAILED = "failed", _("Failed")


class AiToolCallLog(models.Model):
    """One call of a tool, whatever came of it. Its result is not kept."""

    id = models.UUIDField(primary_key=True, editable=False)
    created_at = models.DateTimeField(_("time"))
    tool = models.CharField(_("tool"), max_length=128, blank=True)
    status = models.CharField(_("status"), max_length=24, choices=ToolStatus)
    reason = models.CharField(_("reason"), max_length=64, blank=True)
    # JSON text, cut if it is long, and emptied after the retention.
    arguments = models.TextField(_("arguments"), blank=True)
    arguments_purged = models.BooleanField(_("arguments were purged"), default=False)
    # Emptied with the arguments.
    owner = OwnerField()
    result_bytes = models.PositiveIntegerField(_("size of the result"), default=0)
    latency_milliseconds = models.PositiveIntegerField(_("latency (ms)"), default=0)
    channel = models.CharField(_("channel"), max_length=16, choices=ToolChannel)
    usage_id = models.CharField(_("usage"), max_length=128, blank=True)
    correlation_id = models.CharField(_("correlation id"), max_length=64)
    actor_type = models.CharField(_("actor"), max_length=16, choices=AiActorType)
    actor_hash = models.CharField(_("actor's hash"), max_length=32)
    token_id = models.UUIDField(_("token"), null=True, blank=True)
    proposal_id = models.UUIDField(_("proposal"), null=True, blank=True)
    risky_offer = models.BooleanField(_("the offer gathered all three risks"), default=False)

    class Meta:
        verbose_name = _("tool call")
        verbose_name_plural = _("tool calls")
        default_permissions = ("view",)
        permissions = [("use_assistant", gettext_noop("Can use the assistant"))]
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["created_at"], name="aigateway_call_time"),
            models.Index(fields=["correlation_id"], name="aigateway_call_correlation"),
            models.Index(fields=["arguments_purged", "created_at"], name="aigateway_call_purge"),
        ]

    def __str__(self) -> str:
        return f"{self.tool} {self.id}"
