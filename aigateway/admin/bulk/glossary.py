"""The glossary of the translation jobs: its list, a term's form, and the import of a CSV file."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from aigateway.admin.common.forms import SectionedForm, choices_with
from aigateway.admin.screens import ModelScreen, require
from aigateway.bulk import spreadsheets
from aigateway.bulk.translation import glossary, glossary_csv, languages
from aigateway.bulk.translation.declaring import translation_jobs
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.ledger import database
from aigateway.models import AiGlossaryTerm

ALL_LANGUAGES = _("All languages")


def source_language() -> str:
    return translation_jobs()[0].source_language


def target_languages() -> list[str]:
    return list(dict.fromkeys(code for job in translation_jobs() for code in job.languages))


class TermForm(forms.ModelForm):  # type: ignore[type-arg]
    language = forms.ChoiceField(label=_("Language"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A language that the site has dropped stays, or saving would move its term to another.
        codes = dict.fromkeys([*target_languages(), self.instance.language])
        choices = [(code, languages.label(code)) for code in codes if code]
        self.fields["language"].choices = choices_with(ALL_LANGUAGES, choices)  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.errors:
            return
        language = self.cleaned_data["language"]
        words = glossary.words_in(self.cleaned_data["term"])
        others = glossary.all_terms().filter(language=language).exclude(pk=self.instance.pk)
        if not words:
            self.add_error("term", gettext("A term has at least one letter or digit."))
        elif words in map(glossary.words_in, others.values_list("term", flat=True)):
            self.add_error("term", gettext("The glossary already has this term for this language."))


class ImportForm(SectionedForm):
    file = forms.FileField(label=_("CSV file"))

    def clean_file(self) -> tuple[list[glossary_csv.GlossaryRow], list[str]]:
        data = self.cleaned_data["file"].read(spreadsheets.MAX_BYTES + 1)
        try:
            return glossary_csv.read(data, source_language(), target_languages())
        except InvalidAiArgumentError as error:
            raise forms.ValidationError(error.translated()) from None


class GlossaryScreen(ModelScreen):
    model = AiGlossaryTerm
    label = _("Glossary")
    intro = _(
        "Translation jobs are given the terms that a text contains. An answer that does not keep "
        "to them is flagged for its reviewer."
    )
    change_list_template = "admin/aigateway/glossary.html"
    form = TermForm
    fields = ["term", "language", "translation"]
    list_display = ["term", "language_name", "said_as"]
    search_fields = ["term", "translation"]

    @admin.display(description=_("language"), ordering="language")
    def language_name(self, row: AiGlossaryTerm) -> object:
        return languages.label(row.language) if row.language else ALL_LANGUAGES

    @admin.display(description=_("translation"), ordering="translation")
    def said_as(self, row: AiGlossaryTerm) -> str:
        return row.translation or gettext("(never translated)")

    def has_module_permission(self, request: HttpRequest) -> bool:
        return bool(translation_jobs()) and super().has_module_permission(request)

    def may_import(self, request: HttpRequest) -> bool:
        may_write = self.has_add_permission(request) and self.has_change_permission(request)
        return may_write and bool(translation_jobs())

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        context = {"may_import": self.may_import(request), **(extra_context or {})}
        return super().changelist_view(request, context)

    def get_urls(self) -> list[URLPattern]:
        own = self.route("import/", self.import_view, self.url_name("import"))
        return [own, *super().get_urls()]

    def import_view(self, request: HttpRequest) -> HttpResponseBase:
        require(self.may_import(request))
        form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
        if not form.is_valid():
            return self.render(
                request,
                "glossary_import.html",
                title=gettext("Import a glossary"),
                form=form,
                header=",".join([source_language(), *target_languages()]),
            )
        entries, ignored = form.cleaned_data["file"]
        added, changed = database.retried(glossary_csv.save)(entries)
        message = gettext("Terms added: %(added)s. Changed: %(changed)s. Already there: %(same)s.")
        same = len(entries) - added - changed
        messages.success(request, message % {"added": added, "changed": changed, "same": same})
        if ignored:
            message = gettext("These columns name no language of the site, and were not read: %s.")
            messages.warning(request, message % ", ".join(ignored)[:200])
        return redirect(self.url())
