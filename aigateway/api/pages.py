"""Lists come a page at a time: by number, or by cursor for the log."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar
from uuid import UUID

from django.core.paginator import EmptyPage, Paginator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from aigateway import pagination
from aigateway.api.parameters import Parameter, number
from aigateway.services.writer.inputs import refusal

DEFAULT_SIZE = 50
MAX_SIZE = 500
SIZE = {"page_size": number(f"{DEFAULT_SIZE} by default.", MAX_SIZE)}

Cut = tuple[Sequence[Any], dict[str, Any]]


class Pages:
    parameters: ClassVar[Mapping[str, Parameter]]
    # What a page holds beside its results, for the schema.
    envelope: ClassVar[Mapping[str, serializers.Field[Any, Any, Any, Any]]]

    def __init__(self, request: Request, query: Mapping[str, Any]) -> None:
        self.url = request.build_absolute_uri()
        self.query = query
        self.size: int = query.get("page_size", DEFAULT_SIZE)

    def cut(self, items: Any) -> Cut:
        """The page's items, and the values of its envelope."""
        raise NotImplementedError

    def link(self, name: str, value: object) -> str:
        return replace_query_param(self.url, name, str(value))


class NumberedPages(Pages):
    parameters = {"page": number("1 by default."), **SIZE}
    envelope = {
        "count": serializers.IntegerField(),
        "next": serializers.CharField(allow_null=True),
        "previous": serializers.CharField(allow_null=True),
    }

    def cut(self, items: Any) -> Cut:
        try:
            page = Paginator(items, self.size).page(self.query.get("page", 1))
        except EmptyPage:
            raise NotFound(_("This page is past the end of the list.")) from None
        return list(page), {
            "count": page.paginator.count,
            "next": self.link("page", page.number + 1) if page.has_next() else None,
            "previous": self.link("page", page.number - 1) if page.has_previous() else None,
        }


def read_cursor(value: str, field: str) -> UUID:
    try:
        return UUID(value)
    except ValueError:
        raise refusal(
            field, gettext_noop("This is not a cursor of ours. Follow the “next” link of a page.")
        ) from None


class CursorPages(Pages):
    """Cuts what `paging` found. REST framework's cursor loses its place among rows of one time."""

    parameters = {"cursor": Parameter("Comes in the `next` link.", read_cursor), **SIZE}
    envelope = {"next": serializers.CharField(allow_null=True)}

    def cut(self, items: pagination.Slice) -> Cut:
        return items.rows, {"next": self.link("cursor", items.older) if items.older else None}
