"""An answer may keep the markup that the shop's own text had, unless that can run a script."""

import pytest

from aigateway.guardrails.html import sanitize


@pytest.mark.parametrize(
    "html",
    [
        '<img src="https://cdn.shop.example/tea@2x.jpg?v=3&amp;w=8" srcset="/a.jpg 1x, /b.jpg 2x">',
        '<img data-src="//cdn.shop.example/tea.jpg" loading="lazy">',
        '<img src="data:image/png;base64,AAAA">',
        '<details open=""><summary>Storage</summary>Dry</details>',
        '<p dir="rtl" class="lead" style="color: green">Tea</p>',
        '<video controls="" src="https://cdn.shop.example/brew.mp4"></video>',
        '<iframe src="https://video.example/embed/1"></iframe>',
        '<a href="sms:+33600000000" target="_blank">Write</a>',
    ],
)
def test_the_shops_own_markup_stays_and_a_models_does_not(html):
    assert sanitize(html, own=html).replace('=""', "") == html.replace('=""', "")
    assert sanitize(html) != html


@pytest.mark.parametrize(
    "html",
    [
        "<script>alert(1)</script>",
        '<img src="/a.png" onerror="alert(1)">',
        '<a href=" jav&#x09;ascript:alert(1)">x</a>',
        '<iframe srcdoc="<script>alert(1)</script>" src="javascript:alert(1)">alert(1)</iframe>',
        '<iframe src="data:text/html,alert(1)"></iframe>',
        '<object data="/alert.swf"></object>',
        '<svg><a><animate attributeName="href" values="alert(1)"/></a><script>alert(1)</script>',
        '<form action="javascript:alert(1)"><button formaction="javascript:alert(1)">x</button>',
        '<div x-init="alert(1)" @click="alert(1)" hx-on:click="alert(1)">x</div>',
        '<meta http-equiv="refresh" content="0;url=//alert.example"><base href="//alert.example">',
    ],
)
def test_what_can_run_a_script_goes_even_if_the_shop_had_it(html):
    assert "alert" not in sanitize(html, own=html)


def test_an_address_stays_only_as_it_was_and_words_may_be_translated():
    own = '<img src="https://cdn.example/a.jpg"><nav aria-label="Teas" dir="ltr"></nav>'
    answer = '<img src="https://cdn.example/a.jpg?leak=1"><nav aria-label="Thés" dir="rtl"></nav>'
    assert sanitize(answer, own=own) == '<nav aria-label="Thés" dir="rtl"></nav>'


def test_words_do_not_run_together_where_tags_are_stripped():
    assert sanitize("<details><summary>Storage</summary>Dry</details>").split() == [
        "Storage",
        "Dry",
    ]
