"""Fills the approval queue, and presses its buttons."""

import html
import json
import re

from aigateway import tools
from aigateway.models import AiProposal
from aigateway.tools import registry
from tests.admin import pages
from tests.loopback import chat_ending, sse
from tests.shop.models import Product
from tests.tools.fixtures import CHANGE

QUEUE = f"{pages.ROOT}/aiproposal/"
DECIDE = f"{QUEUE}decide/"


class Describe(tools.Action):
    name = "shop.describe"
    title = "Write descriptions"
    permission = CHANGE

    def apply(self, proposal, context):
        Product.objects.filter(pk=proposal.target_id).update(**proposal.after)


def describe(count, before="", after="Grassy.", task="bulk:1"):
    """What a bulk job leaves in the queue."""
    action = registry.get_action(Describe.name) or tools.declare_action(Describe())
    first = Product.objects.count()
    for number in range(first, first + count):
        tea = Product.objects.create(name=f"Tea {number}", price=5, description=before)
        change = tools.Change(tea, action.title, {"description": before}, {"description": after})
        tools.submit(action, change, tools.ToolContext(correlation_id=task))


def address(proposal):
    return f"{QUEUE}{proposal.pk}/change/"


def send(page, **data):
    """Submit the page's form, with its hidden fields."""
    main = page.html[page.html.index("<main") :]
    action = re.search(r'<form method="post" action="([^"]*)"', main)
    hidden = dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', main))
    return pages.post(page.client, html.unescape(action[1]) if action else page.url, hidden | data)


def statuses():
    return sorted(AiProposal.objects.values_list("status", flat=True))


def calls(server, name, **arguments):
    """The model's next streamed answer is a call of this tool."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call-{len(server.replies)}", "function": function}
    delta = {"choices": [{"delta": {"tool_calls": [call]}}]}
    server.sends(*sse(delta), *chat_ending(finish="tool_calls"))
