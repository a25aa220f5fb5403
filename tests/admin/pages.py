"""Reads the admin's pages, and submits their forms as a browser would."""

import re
from html.parser import HTMLParser

from django.test import Client

ROOT = "/admin/aigateway"
OVERVIEW = f"{ROOT}/aishopsetting/"
CONNECTIONS = f"{ROOT}/aiconnection/"
MODELS = f"{ROOT}/aimodel/"
TIERS = f"{ROOT}/aitierassignment/"
USAGES = f"{ROOT}/aiusagesetting/"
TRY = f"{ROOT}/try/"
CONSUMPTION = f"{ROOT}/aidailytotal/"
LOG = f"{ROOT}/aiusagelog/"
ALERTS = f"{ROOT}/aialert/"
REGISTER = f"{ROOT}/register/"
SCREENS = [OVERVIEW, CONNECTIONS, MODELS, TIERS, USAGES, TRY, CONSUMPTION, LOG, ALERTS, REGISTER]
ASSISTANT = f"{USAGES}shop.assistant/change/"


class Shown(HTMLParser):
    """A page: its `text`, its `links`, and the `values` and `options` of its main form."""

    def __init__(self, client, response):
        super().__init__()
        assert response.status_code == 200
        self.client = client
        self.response = response
        self.url = response.wsgi_request.get_full_path()
        self.html = response.content.decode()
        self.values = {}
        self.options = {}
        self.links = []
        self.words = []
        self.in_form = False
        self.select = None
        self.feed(self.html[self.html.index("<main") :])
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name")
        value = attributes.get("value", "")
        if tag == "a":
            self.links.append(attributes["href"])
        elif tag == "form":
            self.in_form = attributes.get("id") == "ai-form"
        elif not self.in_form:
            return
        elif tag == "select":
            self.select = name
            self.options[name] = []
        elif tag == "option":
            self.options[self.select].append(value)
            if "selected" in attributes or self.select not in self.values:
                self.values[self.select] = [value]
        elif tag == "textarea":
            self.values[name] = [""]
        elif tag == "input" and attributes["type"] == "checkbox":
            self.values.setdefault(name, []).extend([value or "on"] * ("checked" in attributes))
        elif tag == "input" and attributes["type"] != "submit":
            self.values.setdefault(name, []).append(value)

    def handle_data(self, data):
        self.words.append(data)

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return self.text

    def __getitem__(self, name):
        return self.values[name][0]

    @property
    def errors(self):
        errors = self.response.context["form"].errors
        return {name: " ".join(messages) for name, messages in errors.items()}

    def submit(self, **typed):
        """A checkbox takes True or False."""
        assert {name for name in typed if not name.startswith("_")} <= self.values.keys()
        boxes = {name: ["on"] * value for name, value in typed.items() if isinstance(value, bool)}
        return post(self.client, self.url, {**self.values, **typed, **boxes})

    def follow(self, text):
        (href,) = set(re.findall(rf'<a href="([^"]*)">{re.escape(text)}</a>', self.html))
        href = href.replace("&amp;", "&")
        return visit(self.client, self.url.partition("?")[0] + href if href[0] == "?" else href)


def client_of(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def visit(client, url, **query):
    return Shown(client, client.get(url, query, follow=True))


def post(client, url, data=None):
    return Shown(client, client.post(url, data, follow=True))


def act(client, url, action, *rows, **data):
    return post(client, url, {"action": action, "_selected_action": [r.pk for r in rows], **data})


def downloaded(response):
    return b"".join(response.streaming_content).decode("utf-8-sig")
