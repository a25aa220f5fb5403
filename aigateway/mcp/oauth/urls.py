"""Including these at the site's root turns OAuth on. Clients look for the metadata only there."""

from django.urls import path, register_converter
from django.urls.converters import PathConverter

from aigateway.mcp.oauth import addresses, views


class EndpointConverter(PathConverter):
    """Matches the MCP endpoint's path alone, so that the shop's own metadata is still served."""

    def to_python(self, value: str) -> str:
        if value.removesuffix("/") != addresses.endpoint_path():
            raise ValueError(value)
        return value


register_converter(EndpointConverter, "aigateway_mcp")

app_name = "aigateway_oauth"
urlpatterns = [
    path(
        ".well-known/oauth-protected-resource/<aigateway_mcp:path>",
        views.resource_metadata,
        name="resource",
    ),
    path(
        ".well-known/oauth-authorization-server/<aigateway_mcp:path>",
        views.server_metadata,
        name="server",
    ),
]
