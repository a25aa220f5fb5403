"""The optional check that keeps personal data from reaching a provider."""

from aigateway.guardrails.personal_data.redaction import NAME, Redaction, is_installed

__all__ = ["NAME", "Redaction", "is_installed"]
