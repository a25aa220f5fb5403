"""What an approver decides, and on which proposals."""

from typing import Any

from django import forms

from aigateway.values.validation import as_uuid

MAX_REASON_CHARACTERS = 500


class DecisionForm(forms.Form):
    verb = forms.ChoiceField(choices=[(verb, verb) for verb in ("approve", "reject", "close")])
    reason = forms.CharField(max_length=MAX_REASON_CHARACTERS, required=False)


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
