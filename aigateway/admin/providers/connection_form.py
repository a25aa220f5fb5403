"""A connection. For a known provider, the key is all that has to be typed."""

import re
from itertools import count
from typing import Any

from django import forms
from django.utils.text import slugify
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from aigateway.admin.common import display
from aigateway.admin.common.fields import AmountField
from aigateway.admin.common.forms import Section, WriterForm, choices_with, section
from aigateway.models import AiConnection, database_alias
from aigateway.providers import registry
from aigateway.services import writer
from aigateway.values import AiJurisdiction, AiProvider
from aigateway.values.secret import Secret

PROPOSED = AiProvider.MISTRAL
VARIABLE_LIKE = re.compile(r"\s*[a-z]+(_[a-z0-9]{1,15})+\s*", re.IGNORECASE)


def text_input() -> forms.TextInput:
    return forms.TextInput({"class": "vTextField", "autocomplete": "off"})


class KeyField(forms.Field):
    """Its value is the `Secret` that the screen has put in the request's data."""

    # "new-password" keeps a browser from filling in the administrator's own.
    widget = forms.PasswordInput(attrs={"class": "vTextField", "autocomplete": "new-password"})

    def to_python(self, value: object) -> Secret | None:
        return value if isinstance(value, Secret) and value.reveal().strip() else None


class VariableField(forms.CharField):
    widget = text_input()

    def bound_data(self, data: Any, initial: Any) -> Any:
        """A key pasted here by mistake is not written back into the page."""
        return data if VARIABLE_LIKE.fullmatch(data or "") else ""


class ConnectionForm(WriterForm[AiConnection]):
    write_only = ("api_key", "api_key_env", "remove_key", "jurisdiction")

    provider = forms.ChoiceField(choices=AiProvider.choices)
    api_key = KeyField(label=_("API key"))
    title = forms.CharField(widget=text_input())
    active = forms.BooleanField(help_text=_("Untick it to stop every call to this provider."))
    base_url = forms.CharField(
        widget=text_input(),
        help_text=_(
            "Empty for the provider's usual address. When it changes, enter the key again."
        ),
    )
    jurisdiction = forms.ChoiceField(
        help_text=_("Needed only for an address that the gateway does not know.")
    )
    allow_private_network = forms.BooleanField(
        help_text=_("Tick it for a server on this machine or on your own network, such as Ollama.")
    )
    api_key_env = VariableField(
        help_text=_(
            "Instead of a stored key: the name of a variable that holds it on the server, such as "
            "AIGATEWAY_MISTRAL_KEY."
        )
    )
    remove_key = forms.BooleanField(
        label=_("Forget the key"), help_text=_("For a server that asks for none.")
    )
    price_factor = AmountField(
        help_text=_(
            "Multiplies the models' prices: 1.1 adds a tenth. When it is empty, or the address "
            "changes, the surcharge known for the address applies."
        )
    )
    code = forms.CharField(
        widget=text_input(), help_text=_("Names the connection in the log and in the API.")
    )

    def prepare(self) -> None:
        row, fields = self.row, self.fields
        fields["api_key"].help_text = key_help(row)
        place = gettext("From the address")
        if row.pk:
            place = gettext("Now: %(value)s") % {"value": row.get_jurisdiction_display()}
        else:
            self.initial.update(provider=PROPOSED, price_factor=None)
            fields["provider"].help_text = proposal()
            fields["title"].help_text = gettext("Empty for the provider's name.")
            del fields["active"]
        self.offer("jurisdiction", choices_with(place, AiJurisdiction.choices))
        if not (row.encrypted_key or row.api_key_env) or registry.describe(row.provider).needs_key:
            del fields["remove_key"]

    def layout(self) -> list[Section]:
        address = self["base_url"].value()
        return [
            section(None, "provider", "api_key", "title", "active"),
            section(
                _("Your own server, or another address"),
                *("base_url", "jurisdiction", "allow_private_network"),
                folded=not address
                or (address == self.row.base_url and bool(registry.owner_of(address))),
            ),
            section(
                pgettext_lazy("section of a form", "Advanced"),
                *("api_key_env", "remove_key", "price_factor", "code"),
                folded=True,
            ),
        ]

    def lost_key(self) -> bool:
        """Whether a key was typed into a form that was then refused."""
        return bool(self.errors and self.cleaned_data.get("api_key"))

    def save(self) -> AiConnection:
        if self.row.pk:
            return writer.save_connection(self.row, **self.changes())
        values = self.filled_in()
        if provider := values.get("provider"):
            values.setdefault("title", str(AiProvider(provider).label))
        values.setdefault("code", free_code(values.get("title", "")))
        return writer.save_connection(**values)


def free_code(title: str) -> str:
    stem = slugify(title)[:56] or "connection"
    taken = set(AiConnection.objects.using(database_alias()).values_list("code", flat=True))
    codes = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(code for code in codes if code not in taken)


def key_help(row: AiConnection) -> str:
    if row.api_key_env:
        return gettext("The key is read from %(name)s. Leave this empty to keep it so.") % {
            "name": row.api_key_env
        }
    if row.encrypted_key:
        return gettext("A key is stored. Leave this empty to keep it.")
    return gettext(
        "Create one in your account on the provider's site. It is stored encrypted, and never "
        "shown again."
    )


def proposal() -> str:
    host = registry.place_of(PROPOSED, registry.describe(PROPOSED).base_url, {})
    assert host
    return gettext(
        "%(provider)s is reached at its servers in the European Union, where its prices are "
        "%(percent)s%% higher. Budgets count that."
    ) % {"provider": PROPOSED.label, "percent": display.number((host.price_factor - 1) * 100)}
