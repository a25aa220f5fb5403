"""A Wagtail site that asks wagtail-ai for a title and an alt text, and prints both."""

import base64
import json
import os

import django
from django.conf import settings

from tests import files

WAGTAIL_APPS = ["", ".admin", ".contrib.settings", ".documents", ".images", ".search", ".users"]


def main():
    provider = {"provider": "openai", "model": "any"}
    address = {"api_base": os.environ["SHOP_URL"], "api_key": os.environ["SHOP_KEY"]}
    settings.configure(
        SECRET_KEY="only-for-tests",
        STATIC_URL="/static/",
        INSTALLED_APPS=[
            "django.contrib.auth",
            "django.contrib.contenttypes",
            "taggit",
            "wagtail_ai",
            *(f"wagtail{name}" for name in WAGTAIL_APPS),
        ],
        WAGTAIL_AI={"PROVIDERS": {"default": provider | address}},
    )
    django.setup()
    from wagtail_ai.agents.basic_prompt import BasicPromptAgent

    image = f"data:image/png;base64,{base64.b64encode(files.photo()).decode()}"
    title = BasicPromptAgent().execute("A title for: {input}", {"input": "Sencha, picked in May."})
    alt_text = BasicPromptAgent().execute("Describe {image}", {"image": image})
    print(json.dumps([title, alt_text]))


if __name__ == "__main__":
    main()
