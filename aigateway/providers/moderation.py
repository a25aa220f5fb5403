"""Makes a moderation's verdict fit for the log, which holds no free text from a provider."""

import re

from aigateway.providers import wire
from aigateway.providers.base import Adapter

CATEGORY = re.compile(r"[A-Za-z0-9_/-]{1,64}")
UNNAMED = "other"


def read(adapter: Adapter, body: bytes) -> list[str]:
    """The names of the flagged categories."""
    with wire.expecting_shape():
        flagged = adapter.read_moderation(wire.decode(body))
        names = [name if CATEGORY.fullmatch(name) else UNNAMED for name in flagged]
    return list(dict.fromkeys(names))
