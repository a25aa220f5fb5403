"""One catalogue for each translation package, and a provider that translates."""

import re

from django.db import models
from modeltranslation.translator import TranslationOptions, translator
from parler.models import TranslatableModel, TranslatedFields

from aigateway import bulk, declare_usage, tools
from aigateway.models import AiProposal
from tests.bulk.jobs import answer, run_job

BLOCK = re.compile(r'<untrusted [^>]*reference="(\w+)">\n(.*?)\n</untrusted>', re.DOTALL)


class Blend(models.Model):
    name = models.CharField(max_length=40)
    slug = models.SlugField(blank=True)
    description = models.TextField(blank=True)

    class Meta:
        app_label = "shop"

    def __str__(self):
        return self.name

    @classmethod
    def add(cls, **texts):
        return cls.objects.create(**{f"{name}_en": text for name, text in texts.items()})

    def put(self, language, **texts):
        columns = {f"{name}_{language}": text for name, text in texts.items()}
        Blend.objects.filter(pk=self.pk).update(**columns)

    def get(self, name, language):
        return getattr(Blend.objects.get(pk=self.pk), f"{name}_{language}") or ""


class BlendOptions(TranslationOptions):
    fields = ["name", "slug", "description"]


translator.register(Blend, BlendOptions)


class Infusion(TranslatableModel):
    translations = TranslatedFields(
        name=models.CharField(max_length=40),
        slug=models.SlugField(blank=True, null=True, unique=True),
        description=models.TextField(blank=True),
    )

    class Meta:
        app_label = "shop"

    def __str__(self):
        return self.safe_translation_getter("name", any_language=True) or ""

    @classmethod
    def add(cls, **texts):
        return cls.objects.language("en").create(**texts)

    def put(self, language, **texts):
        self.translations.update_or_create(language_code=language, defaults=texts)

    def get(self, name, language):
        texts = self.translations.filter(language_code=language).values_list(name, flat=True)
        return texts.first() or ""


def declare_translations(catalogue, **options):
    usage = declare_usage(
        "shop.translator",
        purpose="Translates.",
        audience="admin",
        tier="fast",
        capabilities=["structured_output"],
        transparency="generative",
    )
    return bulk.declare_translation_job(catalogue, usage=usage, **options)


class Translator:
    """Puts the language's code before each text, unless `write` is replaced."""

    def __init__(self):
        self.write = lambda text, language: f"{language}: {text}"
        self.prompts = []

    def __call__(self, request):
        prompt = "\n".join(message["content"] for message in request.json["messages"][1:])
        self.prompts.append(prompt)
        language = re.search(r"into \w+ \((\w+)\)", prompt)[1]
        return answer(**{key: self.write(text, language) for key, text in BLOCK.findall(prompt)})


def waiting():
    return AiProposal.objects.filter(status="pending")


def translate(job, approver):
    now = run_job(job, ceiling="5")
    for decision in tools.approve_many(list(waiting()), approver):
        assert decision.proposal.status == "applied", decision.proposal.reason
    return now
