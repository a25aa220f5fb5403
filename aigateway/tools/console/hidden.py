"""Which of the models' tables and columns the agent may read."""

from collections import defaultdict
from typing import Any

from django.apps import apps
from django.core import checks
from django.db.models import Model

from aigateway.conf import options
from aigateway.tools.console.names import mentions_secret, words_of
from aigateway.tools.console.personal import AnyField, is_personal

# Packages that keep credentials, or copies of other rows, requests, mail or task arguments.
PRIVATE_PACKAGES = tuple(
    f"{name}."
    for name in """
    django.contrib.sessions rest_framework.authtoken rest_framework_simplejwt knox oauth2_provider
    rest_framework_api_key allauth.socialaccount allauth.mfa allauth.idp social_django django_otp
    two_factor axes constance dynamic_preferences reversion auditlog easyaudit silk debug_toolbar
    mailer post_office django_celery_results django_celery_beat django_q django_tasks
    django_tasks_db huey procrastinate oscar.apps.communication
    """.split()  # noqa: SIM905
)
PRIVATE_MODEL_WORDS = frozenset({"session", "chat", "conversation", "prompt", "authenticator"})

# Of the gateway's own models only these are readable, so that a new one starts out hidden.
OWN_MODELS = frozenset(
    {"aiusagelog", "aidailytotal", "aialert", "aitoolcalllog", "aiproposal", "aibulkrun"}
    | {"aiconnection", "aimodel", "aitierassignment", "aiusagesetting", "aishopsetting"}
)
PRIVATE_FIELDS = {
    "aigateway.aitoolcalllog": {"arguments"},
    # The reason for a failure can quote the value that was refused.
    "aigateway.aiproposal": {
        "arguments",
        "before",
        "after",
        "summary",
        "target",
        "extra",
        "reason",
    },
    "aigateway.aibulkrun": {"reason"},
    # A token's or a session's id and label are the secret itself.
    "admin.logentry": {"object_id", "object_repr", "change_message"},
}
# Whatever its name, a count of tokens or the date of a password is no secret.
HARMLESS_TYPES = ("IntegerField", "AutoField", "BooleanField", "DateField", "DateTimeField")
SECRET_CODES = frozenset({"activation", "verification", "confirmation", "reset", "recovery"})


def readable_columns(*, personal_data: bool) -> dict[str, dict[str, AnyField]]:
    """By table. Where several models share a table, what one of them hides stays hidden."""
    shown: dict[str, dict[str, AnyField]] = defaultdict(dict)
    withheld = set()
    for model in models():
        table = model._meta.db_table
        if hides_model(model):
            withheld.add((table.lower(), "*"))
            continue
        for field in model._meta.local_concrete_fields:
            if hides_field(field) or (not personal_data and is_personal(field)):
                withheld.add((table.lower(), str(field.column).lower()))
            else:
                shown[table][str(field.column)] = field
    return {
        table: {
            c: field for c, field in columns.items() if (table.lower(), c.lower()) not in withheld
        }
        for table, columns in shown.items()
        if (table.lower(), "*") not in withheld
    }


def models() -> list[type[Model]]:
    return [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]


def hides_model(model: type[Model]) -> bool:
    meta = model._meta
    if names_of(model) & chosen(options().AGENT_HIDDEN_TABLES):
        return True
    if meta.auto_created:
        return hides_model(meta.auto_created)  # type: ignore[arg-type]
    if meta.app_label == "aigateway":
        return meta.model_name not in OWN_MODELS
    return (
        any(f"{base.__module__}.".startswith(PRIVATE_PACKAGES) for base in model.__mro__)
        or mentions_secret(model.__name__)
        or not PRIVATE_MODEL_WORDS.isdisjoint(words_of(model.__name__) | words_of(meta.db_table))
    )


def hides_field(field: AnyField) -> bool:
    meta, name = field.model._meta, f"{field.name} {field.column}"
    if field_names_of(field) & chosen(options().AGENT_HIDDEN_COLUMNS):
        return True
    if field.name in PRIVATE_FIELDS.get(meta.label_lower, ()):
        return True
    if target := getattr(field, "target_field", None):
        # A key to a token holds the token.
        return hides_field(target) or (hides_model(target.model) and not is_harmless(target))
    if field.generated:
        return any(hides_field(f) for f in meta.local_concrete_fields if not f.generated)
    if "encrypt" in type(field).__name__.lower():
        return True
    words = words_of(name)
    is_code = not SECRET_CODES.isdisjoint(words) and "code" in words
    return not is_harmless(field) and (mentions_secret(name) or is_code or "session" in words)


def is_harmless(field: AnyField) -> bool:
    return str(field.get_internal_type()).endswith(HARMLESS_TYPES)


def chosen(names: Any) -> set[str]:
    return {str(name).strip().lower() for name in names}


def names_of(model: type[Model]) -> set[str]:
    return {model._meta.db_table.lower(), model._meta.label_lower}


def field_names_of(field: AnyField) -> set[str]:
    ends = (field.name, field.column)
    return {f"{start}.{end}".lower() for start in names_of(field.model) for end in ends}


@checks.register("aigateway")
def check_hidden_names(**kwargs: Any) -> list[checks.CheckMessage]:
    """A misspelt name would hide nothing, and nobody would know."""
    fields = [field for model in models() for field in model._meta.local_concrete_fields]
    known = {
        "AGENT_HIDDEN_TABLES": {name for model in models() for name in names_of(model)},
        "AGENT_HIDDEN_COLUMNS": {name for field in fields for name in field_names_of(field)},
    }
    return [
        checks.Error(
            f"AIGATEWAY[{option!r}] has {name!r}, which belongs to no model.",
            hint="Write a table as shop_order or shop.Order, and a column as shop_order.note or "
            "shop.Order.note. What belongs to no model is hidden already.",
            id="aigateway.E110",
        )
        for option, names in known.items()
        if isinstance(given := getattr(options(), option), list | tuple)
        for name in sorted(chosen(given) - names)
    ]
