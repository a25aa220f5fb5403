"""Two models on the loopback server that sort teas by kind, and cases for them."""

import json
import re

from aigateway import bulk
from aigateway.bulk.comparing import comparisons
from aigateway.bulk.comparing.candidates import find_target
from aigateway.bulk.comparing.results import Results
from aigateway.models import AiCase
from tests.loopback import Reply, chat_answer

COMPARE = "/admin/aigateway/compare/"
KINDS = {
    "Sencha": "green",
    "Assam": "black",
    "Matcha": "green",
    "Keemun": "black",
    "Gyokuro": "green",
    "Ceylon": "black",
    "Bancha": "green",
}


def says(text, **options):
    return Reply([json.dumps(chat_answer(text, **options))])


class Sorter:
    """`small` knows its teas. `cheap` says "Green." of all, in twice as many tokens."""

    def __init__(self):
        self.reply = lambda body: None

    def __call__(self, request):
        body = request.json
        if reply := self.reply(body):
            return reply
        if body["model"] == "cheap":
            return says("Green.", tokens=(10, 10))
        tea = re.search("|".join(KINDS), str(body["messages"]))
        return says(KINDS[tea[0]] if tea else "Hello.", tokens=(10, 5))


def tea_cases(count=3):
    return [AiCase(input=tea, expected=kind) for tea, kind in KINDS.items()][:count]


def draw_up(usage, cases=None, *, model="cheap", instructions=None, **options):
    change = comparisons.CandidateChange(model and find_target(model), instructions)
    return comparisons.create(usage, [change], cases or tea_cases(), **options)


def compare(usage, cases=None, **options):
    comparison = draw_up(usage, cases, **options)
    bulk.start(comparison.run)
    bulk.work(comparison.run)
    return Results(comparison)
