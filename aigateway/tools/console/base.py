"""What the built-in tools share: who gets them, and what leaves them."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Any, TypeVar

from django.utils.translation import gettext_noop

from aigateway.models import ToolChannel
from aigateway.tools.base import ReadTool, ToolRisk
from aigateway.tools.console.masking import Mask
from aigateway.tools.context import SUPERUSER, ToolContext, ToolError
from aigateway.tools.plain import plain, shortened, size_of

T = TypeVar("T")
Result = dict[str, Any]

AGENT_USAGE = "core.shop_agent"
# Every saved conversation bears this, so that a later run cannot read what this one was shown.
REPORT_MARK = "aigateway-agent-report"
TIME_LIMIT = 10.0
MAX_ROWS = 100
MAX_BYTES = 24_000
MAX_VALUE_CHARACTERS = 1000


class BuiltinTool(ReadTool):
    prefixed = False
    permission = SUPERUSER
    risks: Any = (ToolRisk.PRIVATE_DATA, ToolRisk.UNTRUSTED_CONTENT)
    result_limit = 2 * MAX_BYTES
    # None writes on the caller's connection, and a transaction would wait with the operator.
    rolled_back = False
    # The packages of the `agent` extra that it cannot work without.
    needs: tuple[str, ...] = ()

    def is_available(self, context: ToolContext) -> bool:
        return context.channel == ToolChannel.CONSOLE and all(map(find_spec, self.needs))

    @abstractmethod
    def work(self, arguments: Any, context: ToolContext, mask: Mask) -> Result:
        """Return values whole: half of a secret could no longer be masked."""

    def run(self, arguments: Any, context: ToolContext) -> Result:
        mask = Mask()
        try:
            return fitted(mask.within(self.work(arguments, context, mask)))
        except ToolError as error:
            raise type(error)(mask(str(error))) from None


def fitted(result: Result) -> Result:
    """Cut to the limits, with a note that says so."""
    notes = [result.get("note")]
    if rows := result.get("data"):
        short = [{k: shortened(v, MAX_VALUE_CHARACTERS) for k, v in row.items()} for row in rows]
        kept = list(while_they_fit(short))
        result["data"] = kept
        if not kept:
            raise ToolError("One row is already too large. Ask for fewer columns.")
        if kept != rows[: len(kept)]:
            notes.append(f"Values are cut at {MAX_VALUE_CHARACTERS} characters.")
        if len(kept) < len(rows):
            notes.append(f"Only the first {len(kept)} rows fit. Ask for fewer columns or rows.")
    if output := result.get("output"):
        lines = [shortened(line, MAX_VALUE_CHARACTERS) for line in output.split("\n")]
        result["output"] = "\n".join(while_they_fit(lines))
        if result["output"] != output:
            notes.append("The output was too long, and is cut.")
    result["note"] = " ".join(filter(None, notes))
    return {key: value for key, value in result.items() if value != ""}


def while_they_fit(items: Iterable[T]) -> Iterator[T]:
    room = MAX_BYTES
    for item in items:
        room -= size_of(plain(item))
        if room < 0:
            return
        yield item


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number} {singular if number == 1 else plural or singular + 's'}"


def require(*packages: str) -> None:
    if missing := [name for name in packages if not find_spec(name)]:
        raise ToolError(
            gettext_noop(
                "The shop agent needs %(packages)s. Run: pip install 'django-aigateway[agent]'"
            ),
            params={"packages": ", ".join(missing)},
        )
