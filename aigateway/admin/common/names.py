"""The names that a merchant knows usages and connections by. The records keep only their codes."""

from aigateway import declarations
from aigateway.models import AiConnection, database_alias


def usage_name(usage_id: str) -> str:
    """The title and then the id. The id alone if it has no title, or is no longer declared."""
    usage = declarations.usages.get(usage_id)
    return f"{usage.title} ({usage_id})" if usage and usage.title else usage_id


class ConnectionTitles(dict[str, str]):
    """Titles by code, read in one query. The code stands for a connection that was deleted."""

    def __init__(self) -> None:
        super().__init__(AiConnection.objects.using(database_alias()).values_list("code", "title"))

    def __missing__(self, code: str) -> str:
        return code
