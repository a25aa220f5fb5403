"""Declares a translation job, from what the shop's translation package knows of a model."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.contrib.auth import get_permission_codename
from django.db import models
from django.db.models import Field, Model, QuerySet
from django.utils.translation import gettext_lazy as _

from aigateway.bulk import declaring
from aigateway.bulk.declaring import wrong
from aigateway.bulk.jobs import Reach
from aigateway.bulk.translation import prompts
from aigateway.bulk.translation.job import TranslationJob
from aigateway.bulk.translation.stores import TextStore, store_for
from aigateway.declarations import get_usage
from aigateway.tools import registry
from aigateway.values import AiUsage, validation


def declare_translation_job(
    model: type[Model],
    *,
    usage: AiUsage | str,
    name: str | None = None,
    title: Any = None,
    fields: Iterable[str] | None = None,
    languages: Iterable[str] | None = None,
    source_language: str | None = None,
    queryset: QuerySet[Any] | Callable[[], QuerySet[Any]] | None = None,
    permission: str | None = None,
    reach: Reach | None = None,
    system: Any = None,
    concurrency: int = 8,
) -> TranslationJob:
    """Declare a job that keeps a django-modeltranslation or django-parler model translated.

    By default it takes every translated field of free text, from the default language into all the
    others. It asks for what is missing, and for its own translations whose source has changed.
    """
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise wrong("model", "declare_translation_job() takes a model, such as Product.")
    meta = model._meta
    name = name or f"{meta.app_label}.translate_{meta.model_name}"
    with declaring.named_in_errors(name):
        texts = store_for(model)
        if texts is None:
            raise wrong(
                "model",
                f"neither django-modeltranslation nor django-parler translates {meta.label}. "
                "Is the package in INSTALLED_APPS?",
            )
        source = source_language or texts.default_language
        require_among([source], texts.languages, "source_language")
        targets = chosen(languages, [c for c in texts.languages if c != source], "languages")
        names = chosen_fields(fields, texts, source)
        queryset = model._default_manager.all if queryset is None else queryset
        rows = queryset() if callable(queryset) else queryset
        if declaring.model_of(rows) is not model:
            raise wrong("queryset", f"it must be a queryset of {meta.label}.")
        job = TranslationJob(
            name=name,
            title=_("Translate what is missing or out of date") if title is None else title,
            usage=get_usage(usage),
            model=model,
            queryset=queryset if callable(queryset) else rows.all,
            system=system,
            output_schema=prompts.schema_for({each: texts.field(each, source) for each in names}),
            permission=permission or f"{meta.app_label}.{get_permission_codename('change', meta)}",
            reach=reach,
            concurrency=declaring.checked_concurrency(concurrency),
            texts=texts,
            names=names,
            all_names=names,
            source_language=source,
            languages=targets,
        )
        declaring.check_usage(job)
        declaring.check_system(job)
        declaring.check_function(job, "reach")
        return registry.declare_action(job)


def chosen(given: Iterable[str] | None, possible: Sequence[str], argument: str) -> tuple[str, ...]:
    values = tuple(
        dict.fromkeys(possible if given is None else validation.sequence(given, argument))
    )
    if not values:
        raise wrong(argument, f"it has no {argument} to translate.")
    require_among(values, possible, argument)
    return values


def require_among(values: Iterable[str], possible: Sequence[str], argument: str) -> None:
    for value in values:
        if value not in possible:
            raise wrong(argument, f"{value!r} is not among {', '.join(possible)}.")


def chosen_fields(given: Iterable[str] | None, texts: TextStore, source: str) -> tuple[str, ...]:
    """A slug is translated only when it is named, since that changes the page's address."""
    fields = {name: texts.field(name, source) for name in texts.names}
    possible = [name for name, field in fields.items() if holds_words(field)]
    if given is None:
        given = [name for name in possible if not isinstance(fields[name], models.SlugField)]
    return chosen(given, possible, "fields")


def holds_words(field: "Field[Any, Any]") -> bool:
    is_address = isinstance(field, models.EmailField | models.URLField)
    is_text = isinstance(field, models.CharField | models.TextField)
    return is_text and not (is_address or field.choices)


def translation_jobs() -> list[TranslationJob]:
    return [job for job in declaring.declared_jobs() if isinstance(job, TranslationJob)]
