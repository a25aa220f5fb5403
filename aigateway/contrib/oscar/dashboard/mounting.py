"""Adds the screens and the actions to Oscar's URLs, so that a shop need not fork its dashboard.

Oscar's apps choose their views after this app is ready, so both wait until the URLs are read.
"""

from typing import Any

from django.apps import apps
from django.urls import include, path
from oscar.config import Shop

from aigateway.contrib.oscar.dashboard import NAMESPACE


def mount() -> None:
    for config in apps.get_app_configs():
        if isinstance(config, Shop):
            add_screens(config)
        elif config.label == "catalogue_dashboard":
            add_actions(config)


def add_screens(shop: Any) -> None:
    oscars_urls = shop.get_urls

    def get_urls() -> list[Any]:
        from aigateway.contrib.oscar.dashboard.site import site

        patterns = oscars_urls()
        # Under the dashboard's own prefix, which a shop may have changed, or guards at its proxy.
        ours = [
            path(str(each.pattern), include((site.get_urls(), NAMESPACE)))
            for each in patterns
            if getattr(each, "namespace", None) == "dashboard"
        ]
        return [*patterns, *ours]

    shop.get_urls = get_urls


def add_actions(catalogue: Any) -> None:
    oscars_urls = catalogue.get_urls

    def get_urls() -> Any:
        from aigateway.contrib.oscar.dashboard.product_list import JobActionsMixin

        view = catalogue.product_list_view
        if not issubclass(view, JobActionsMixin):
            catalogue.product_list_view = type(view.__name__, (JobActionsMixin, view), {})
        return oscars_urls()

    catalogue.get_urls = get_urls
