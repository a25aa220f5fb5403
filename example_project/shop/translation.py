"""The fields that django-modeltranslation keeps in each of the shop's languages."""

from modeltranslation.translator import TranslationOptions, register

from example_project.shop.models import Product


@register(Product)
class ProductTexts(TranslationOptions):
    fields = ["name", "notes", "description", "picture_alt"]
    required_languages = ["en"]
