"""Which of an answer's links may be followed.

A stranger's text can talk a model into writing a link to a false shop, or one that carries the
conversation away in its query. So a link is live only if it stays on this site, or if the shop's
instructions or a tool gave that very address.
"""

from collections.abc import Iterable, Iterator

from django.utils.http import url_has_allowed_host_and_scheme

from aigateway.agent import ToolFinished
from aigateway.storefront import markdown

SCHEMES = ("http://", "https://", "mailto:")


class TrustedLinks:
    def __init__(self, host: str, urls: Iterable[str] = ()) -> None:
        self.host = host
        # As each was given, by the form in which links are compared.
        self.urls = {comparable(url): url for url in urls}

    def __contains__(self, url: object) -> bool:
        url = str(url)
        return comparable(url) in self.urls or url_has_allowed_host_and_scheme(url, self.host)

    def add_from_text(self, text: str) -> None:
        self.urls |= {comparable(url): url for url in urls_in(text)}

    def add_from_tool(self, event: ToolFinished) -> None:
        if not event.result.success:
            return
        # A tool that repeats its arguments must not vouch for an address that the model wrote.
        asked = "\n".join(strings_in(dict(event.call.arguments)))
        for text in strings_in(event.result.data):
            self.urls |= {comparable(url): url for url in urls_in(text) if bare(url) not in asked}

    def used_in(self, text: str) -> list[str]:
        return [url for url in self.urls.values() if bare(url) in text]


def comparable(url: str) -> str:
    return markdown.parser().normalizeLink(url).rstrip("/")


def bare(url: str) -> str:
    return url.removeprefix("mailto:").rstrip("/")


def urls_in(text: str) -> list[str]:
    if "://" not in text and "@" not in text:
        return []
    return [url for url in markdown.addresses_in(text) if url.lower().startswith(SCHEMES)]


def strings_in(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for item in data.values() if isinstance(data, dict) else data:
            yield from strings_in(item)
