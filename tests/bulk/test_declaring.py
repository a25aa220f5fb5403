import pytest
from django.core import checks

from aigateway import AiOutputSchema, InvalidAiArgumentError, bulk
from tests.bulk.jobs import declare_job, run_job, stock
from tests.bulk.models import Tea, TeaTranslation


async def later(row):
    return "Describe it."


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"usage": "shop.copywritter"}, "Did you mean 'shop.copywriter'"),
        ({"usage": "shop.assistant"}, "STRUCTURED_OUTPUT"),
        ({"queryset": Tea.objects.values("name")}, "queryset of instances"),
        ({"queryset": [1]}, "queryset of instances"),
        ({"queryset": Tea.objects.all()[:5]}, "sliced"),
        ({"prompt": "Describe it."}, "prompt must be a function"),
        ({"prompt": later}, "async"),
        ({"output_schema": {"type": "object"}}, "AiOutputSchema"),
        ({"fields": []}, "fields to fill, or a save function"),
        ({"fields": "description"}, "must be a list"),
        ({"fields": ["descripton"]}, "no field named 'descripton'"),
        ({"fields": ["id"]}, "not a field of text"),
        ({"fields": ["picture"]}, "not a field of text"),
        ({"fields": ["tagline"]}, "no property 'tagline'"),
        ({"fields": [TeaTranslation.name]}, "give read"),
        ({"fields": [], "save": print}, "give read"),
        ({"read": vars}, "goes with a save"),
        ({"save": print}, "stores it itself"),
        ({"provenance_field": None}, "takes the mark"),
        ({"provenance_field": "tagline"}, "must be an AiProvenanceField"),
        ({"permission": ""}, "permission"),
        ({"reach": Tea.objects.all()}, "reach must be a function"),
        ({"concurrency": 0}, "from 1 to 100"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_cause(changes, said):
    with pytest.raises(InvalidAiArgumentError, match=said) as refused:
        declare_job(**changes)
    assert "'shop.descriptions'" in str(refused.value)
    assert not bulk.declared_jobs()


def test_the_usage_is_neither_public_nor_without_the_mark_that_the_job_stores(declare):
    with pytest.raises(InvalidAiArgumentError, match="admin or system"):
        declare_job(usage=declare("shop.public", audience="public"))
    with pytest.raises(InvalidAiArgumentError, match="generative"):
        declare_job(usage=declare("shop.unmarked"))


def test_a_misspelt_permission_fails_the_system_checks():
    declare_job(permission="shop.change_teas")
    (error,) = [e for e in checks.run_checks(tags=["aigateway"]) if "change_teas" in e.msg]
    assert "shop.change_tea'" in error.hint


def test_an_invalid_schema_fails_the_system_checks():
    schema = {"type": "object", "properties": {"description": {"type": "text"}}}
    declare_job(output_schema=AiOutputSchema("tea", schema))
    assert "aigateway.E120" in [error.id for error in checks.run_checks(tags=["aigateway"])]


def test_a_job_is_found_as_people_type_its_name(job):
    assert bulk.get_job(" Shop.Descriptions ") is job
    with pytest.raises(InvalidAiArgumentError, match=r"Did you mean 'shop\.descriptions'"):
        bulk.get_job("shop.description")


@pytest.mark.parametrize("system", [lambda: "Be brief.", 5, ["Be brief."]])
def test_instructions_that_would_fail_every_item_are_refused(system):
    with pytest.raises(InvalidAiArgumentError, match="system must be a string, or a function"):
        declare_job(system=system)


def test_instructions_can_depend_on_the_row(model, penny_provider):
    stock(1)
    assert run_job(declare_job(system=lambda tea: f"You sell {tea}.")).done == 1
    assert penny_provider.requests[0].json["messages"][0]["content"].startswith("You sell Tea 0.")
