import json

import pytest
from django.contrib.admin.utils import display_for_field
from django.core import serializers
from django.core.exceptions import ValidationError
from django.db import connection, migrations, models
from django.db.migrations.state import ProjectState
from django.db.migrations.writer import MigrationWriter
from django.forms import modelform_factory
from rest_framework.serializers import JSONField, Serializer

from aigateway.fields import AiProvenanceField


@pytest.fixture
def pages(transactional_db, monkeypatch):
    """A model whose table is made by a migration, as a shop's would be."""
    fields = [("id", models.AutoField(primary_key=True)), ("provenance", written_and_read())]
    create = migrations.CreateModel("Page", fields)
    before = ProjectState()
    after = ProjectState()
    create.state_forwards("cms", after)
    with connection.schema_editor() as editor:
        create.database_forwards("cms", editor, before, after)
    model = after.apps.get_model("cms", "Page")
    for format in ("python", "xml_serializer"):
        monkeypatch.setattr(f"django.core.serializers.{format}.apps", after.apps)
    yield model.objects
    with connection.schema_editor() as editor:
        editor.delete_model(model)


def written_and_read(**options):
    source, imports = MigrationWriter.serialize(AiProvenanceField(**options))
    namespace = {}
    exec("\n".join(imports), namespace)
    return eval(source, namespace)


def test_a_migration_keeps_the_fields_options():
    assert (written_and_read().null, written_and_read().blank) == (True, True)
    required = written_and_read(null=False, blank=False)
    assert (type(required), required.null, required.blank) == (AiProvenanceField, False, False)


def test_it_gives_a_mark_however_it_was_given(pages, mark):
    for given in (mark, mark.to_dict(), json.dumps(mark.to_dict())):
        page = pages.create(provenance=given)
        assert page.provenance == pages.get(pk=page.pk).provenance == mark
        assert pages.defer("provenance").get(pk=page.pk).provenance == mark


def test_no_mark_is_null(pages):
    pages.bulk_create(pages.model(provenance=given) for given in (None, "", {}))
    assert [page.provenance for page in pages.filter(provenance__isnull=True)] == [None] * 3


def test_marks_can_be_updated_in_bulk_and_searched(pages, mark):
    first, second, _ = (pages.create() for _ in range(3))
    first.provenance = mark
    pages.bulk_update([first, second], ["provenance"])
    assert pages.filter(provenance__isnull=True).count() == 2
    pages.filter(pk=second.pk).update(provenance=mark)

    marked = pages.filter(provenance__model="small")
    assert list(marked.values_list("provenance", "provenance__usage")) == [(mark, mark.usage)] * 2


def test_what_is_not_a_mark_is_refused_rather_than_dropped(pages):
    page = pages.model(provenance={"model": "small"})

    with pytest.raises(ValidationError, match="not a valid provenance mark"):
        page.full_clean()
    with pytest.raises(ValidationError, match="not a valid provenance mark"):
        page.save()
    assert not pages.exists()


def test_a_damaged_row_reads_as_no_mark(pages):
    pages.create(provenance=models.Value({"model": "small"}, models.JSONField()))
    assert pages.get().provenance is None


@pytest.mark.parametrize("format", ["json", "jsonl", "xml", "python"])
def test_marks_survive_a_fixture(pages, mark, format):
    pages.create(provenance=mark)
    pages.create()
    fixture = serializers.serialize(format, pages.all())
    pages.all().delete()

    for loaded in serializers.deserialize(format, fixture):
        loaded.save()

    assert [page.provenance for page in pages.order_by("pk")] == [mark, None]


def test_a_form_keeps_clears_or_refuses_the_mark(pages, mark):
    form_class = modelform_factory(pages.model, fields="__all__")
    page = pages.create()
    page.provenance = mark
    shown = form_class(instance=page)["provenance"].value()

    untouched = form_class({"provenance": shown}, instance=page)
    assert not untouched.has_changed()
    assert untouched.save().provenance == mark
    assert "provenance" in form_class({"provenance": '{"model": 1}'}, instance=pages.get()).errors
    assert form_class({"provenance": ""}, instance=page).save().provenance is None


def test_the_admin_shows_a_read_only_mark_as_json(mark):
    assert json.loads(display_for_field(mark, AiProvenanceField(), "-")) == mark.to_dict()


def test_a_serializer_can_show_the_mark(pages, mark):
    class PageSerializer(Serializer):
        provenance = JSONField(source="provenance.to_dict", read_only=True, allow_null=True)

    shown = PageSerializer([pages.model(provenance=mark), pages.model()], many=True).data

    assert [page["provenance"] for page in shown] == [mark.to_dict(), None]
