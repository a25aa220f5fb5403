"""`manage.py ai_rotate_keys`: encrypts the stored keys again, so that a former secret can go."""

from typing import Any

from django.core.management.base import CommandError

from aigateway.management.base import GatewayCommand
from aigateway.services.writer.rotation import rotate_keys


class Command(GatewayCommand):
    help = "Encrypts the stored API keys with the current secret, so that former ones can go."

    def handle(self, *args: Any, **options: Any) -> None:
        rotation = rotate_keys()
        if options["verbosity"]:
            self.stdout.write(f"Keys encrypted with the current secret: {len(rotation.rotated)}.")
        if rotation.unreadable:
            codes = ", ".join(connection.code for connection in rotation.unreadable)
            raise CommandError(
                f"These connections have an unreadable key, which was left as it is: {codes}. "
                "Add the former secret to SECRET_KEY_FALLBACKS and run this again, or "
                "enter each key again."
            )
