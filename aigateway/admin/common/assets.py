"""The style sheets and the script of every screen, and what differs under django-unfold."""

from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.contrib import admin

USES_UNFOLD = apps.is_installed("unfold")

STYLES = ["aigateway/admin.css"]
SCRIPT = "aigateway/admin.js"
if USES_UNFOLD:
    STYLES.append("aigateway/admin-unfold.css")

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
elif USES_UNFOLD:
    # Unfold's templates show a list's actions and filters only with its own class.
    from unfold.admin import ModelAdmin
else:
    ModelAdmin = admin.ModelAdmin

__all__ = ["SCRIPT", "STYLES", "ModelAdmin"]
