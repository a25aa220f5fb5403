"""The public services, as in `from aigateway.services import gateway, registry, writer`."""
