"""The forms with which an approver selects proposals and decides on them."""

import json
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import capfirst, normalize_newlines
from django.utils.translation import gettext as _

from aigateway import tools
from aigateway.models import AiProposal, ProposalStatus
from aigateway.tools.approvals.diffs import as_written, target_fields
from aigateway.tools.registry import get_action
from aigateway.values.validation import as_uuid

MAX_REASON_CHARACTERS = 500
MAX_NOTE_CHARACTERS = 2000
VERBS = ("approve", "reject", "close", "ask_again")


class DecisionForm(forms.Form):
    verb = forms.ChoiceField(choices=[(verb, verb) for verb in VERBS])
    reason = forms.CharField(max_length=MAX_REASON_CHARACTERS, required=False)
    note = forms.CharField(
        max_length=MAX_NOTE_CHARACTERS, required=False, widget=forms.Textarea({"rows": 2})
    )


class ProposalForm(DecisionForm):
    """With a field for each value that the approver may edit. The action checks what is typed."""

    def __init__(self, data: QueryDict | None, proposal: AiProposal) -> None:
        super().__init__(data)
        self.after = proposal.after
        self.model_fields = target_fields(proposal)
        action = get_action(proposal.action)
        is_open = action and proposal.status == ProposalStatus.PENDING
        self.can_ask_again = bool(action and is_open and action.can_ask_again())
        names = action.editable(proposal) if action and is_open else ()
        # A foreign key would have to be typed as a number.
        self.editable = {
            f"edit-{name}": name
            for name in names
            if not getattr(self.model_fields.get(name), "is_relation", False)
        }
        for key, name in self.editable.items():
            self.initial[key] = as_typed(self.after[name])
            self.fields[key] = self.field_for(name, self.initial[key])

    def field_for(self, name: str, text: str) -> forms.Field:
        model_field = self.model_fields.get(name)
        label = capfirst(model_field.verbose_name if model_field else tools.shown(name))
        choices = model_field.flatchoices if model_field else []
        if isinstance(self.after[name], bool):
            choices = [("true", _("Yes")), ("false", _("No"))]
        # A browser would otherwise choose the first, and so edit what nobody touched.
        if text in [str(value) for value, _label in choices]:
            return forms.ChoiceField(label=label, choices=choices, required=False)
        rows = min(1 + text.count("\n") + len(text) // 80, 16)
        widget = forms.Textarea({"rows": rows, "dir": "auto"})
        return forms.CharField(label=label, required=False, strip=False, widget=widget)

    def edit_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in self.editable]

    @property
    def edits(self) -> dict[str, Any]:
        """Only what the approver changed."""
        typed = {
            key: normalize_newlines(self.data[key]) for key in self.editable if key in self.data
        }
        return {
            self.editable[key]: self.value_of(self.editable[key], as_written(text.strip()))
            for key, text in typed.items()
            if text.strip() != self.initial[key].strip()
        }

    def value_of(self, name: str, text: str) -> Any:
        model_field = self.model_fields.get(name)
        if not text and model_field and model_field.null:
            return None
        if isinstance(self.after[name], bool | list | dict):
            with suppress(ValueError, RecursionError):
                return json.loads(text)
        return text


def as_typed(value: object) -> str:
    return "" if value is None else normalize_newlines(tools.shown(value))


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[str]:
        return sorted({str(key) for key in map(as_uuid, value or ()) if key})


class SelectionForm(forms.Form):
    """The ticked proposals, or all those that matched when the list was shown."""

    verb = forms.ChoiceField(
        choices=[(verb, verb) for verb in ("approve", "reject", "approve_all", "reject_all")]
    )
    selected = IdsField(required=False)
    shown_at = forms.DateTimeField()

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        verb, _separator, everything = values.get("verb", "").partition("_")
        if not everything and not values["selected"]:
            raise forms.ValidationError("Nothing is ticked.")
        return {**values, "verb": verb, "selected": [] if everything else values["selected"]}
